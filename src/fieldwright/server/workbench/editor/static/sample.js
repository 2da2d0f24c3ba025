// The ways to give a sample file: upload it, paste it, or choose one in the served folder.

import { request } from "/static/workbench.js";
import { select } from "./inputs.js";
import { button, dialog, el, fill, icon, notice, tabs, waiting } from "./parts.js";
import { picker } from "./picker.js";

const PASTED = [
  ["csv", "Cells of a spreadsheet, or CSV"],
  ["json", "JSON"],
  ["jsonl", "JSON Lines"],
  ["xml", "XML"],
  ["yaml", "YAML"],
];
const LARGEST = 100 * 2 ** 20;

/** The panel of each way, by its title. `chosen` gets the file's path in the served folder. */
export function sampleWays(chosen) {
  async function send(file, status) {
    const data = new FormData();
    data.append("file", file);
    fill(status, waiting(`Uploading ${file.name}…`));
    try {
      if (file.size >= LARGEST)
        throw {
          message: `${file.name} is larger than 100 MB.`,
          remedy: "Copy it into the served folder, and choose it there.",
        };
      const path = await request("/new/upload", data);
      fill(status);
      chosen(path);
    } catch (error) {
      fill(status, notice(error));
    }
  }

  function upload() {
    const status = el("div");
    const take = (files) => files[0] && send(files[0], status);
    const input = el("input", {
      type: "file",
      class: "unseen",
      "aria-label": "Sample file",
      onchange: () => {
        take(input.files);
        input.value = "";
      },
    });
    const over = (on) => (event) => {
      event.preventDefault();
      zone.classList.toggle("over", on);
    };
    const ondrop = (event) => {
      over(false)(event);
      take(event.dataTransfer.files);
    };
    const zone = el(
      "label",
      { class: "drop", ondragover: over(true), ondragleave: over(false), ondrop },
      input,
      icon("upload"),
      el("span", {}, el("strong", {}, "Drop a file here"), " or ", el("span", { class: "link" }, "choose one")),
      el("small", {}, "Excel, CSV, JSON, XML or YAML, up to 100 MB"),
    );
    return [zone, status];
  }

  function paste() {
    let ending = "csv";
    const status = el("div");
    const area = el("textarea", {
      class: "mono",
      rows: 6,
      wrap: "off",
      "aria-label": "Pasted sample",
      placeholder: "Paste some records, with the row of column names.",
    });
    const use = () => (area.value.trim() ? send(new File([area.value], `pasted.${ending}`), status) : area.focus());
    return [
      area,
      el(
        "div",
        { class: "row" },
        select("Format", PASTED, ending, (one) => (ending = one)),
        button("Use this sample", use),
      ),
      status,
    ];
  }

  function inFolder() {
    const load = async () => (await request("/new/known")).files.map((name) => ({ name }));
    return picker({ label: "File", placeholder: "Choose a file…", load, choose: ({ name }) => chosen(name) });
  }

  return { Upload: upload, Paste: paste, "In this folder": inFolder };
}

/** Resolves with a file's path, with "" for the `other` way, or with nothing. */
export function chooseSample(title, about, other = {}) {
  return dialog(
    title,
    (close) => {
      const ways = {
        ...Object.fromEntries(Object.entries(other).map(([name, build]) => [name, () => build(close)])),
        ...sampleWays(close),
      };
      const way = el("div", { class: "stack" }, Object.values(ways)[0]());
      return {
        body: [el("p", { class: "muted" }, about), tabs(Object.keys(ways), (name) => fill(way, ways[name]())), way],
      };
    },
    "broad",
  );
}
