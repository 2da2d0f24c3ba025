// The page that starts a pipeline: a source, a destination, and the mapping that is suggested between them.

import { request } from "/static/workbench.js";
import { folded, grid } from "./form.js";
import { select } from "./inputs.js";
import { counted, el, fill, latest, notice, recordTable, tabs, waiting } from "./parts.js";
import { sampleWays } from "./sample.js";
import { suggestionView } from "./suggestion.js";
import { isFile, systemChooser } from "./system.js";

const READING = ["encoding", "delimiter", "root", "totals", "trim"];
const ENCODING = {
  kind: "choice",
  options: [
    "utf-8-sig",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
    "cp1257",
    "cp850",
    "utf-16",
    "cp932",
    "gb18030",
  ],
  help: "Excel saves `cp1252` in Western Europe and the Americas, and `cp1250` in Central Europe.",
};
const [forms, known] = await Promise.all([request("/new/forms"), request("/new/known")]);
const ends = { source: null, destination: null };
const ask = (method, sides, given = {}) => request(`/new/${method}`, { ...sides, arguments: given });
const readSample = latest(async (source) => source && ask("sample", { source }));
const readSuggestion = latest(async () => ends.source && ends.destination && ask("suggestion", ends));
const preview = el("div");
let shown = null; // the source that the preview is of

function card(id) {
  const root = document.getElementById(id);
  const done = (summary) => {
    root.classList.toggle("done", Boolean(summary));
    root.querySelector("[data-summary]").textContent = summary ?? "";
  };
  return { root, done, body: root.querySelector("[data-body]") };
}
const [source, destination, suggestion] = ["source", "destination", "suggestion"].map(card);

function stem() {
  const { file, resource = "", settings } = ends.source ?? {};
  const name = file || isFile(settings?.type) ? (file ?? resource).replace(/^.*\/|\.\w+$/g, "") : resource;
  return (
    name
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "-")
      .replace(/^-|-$/g, "") || "records"
  );
}

function chooser(side, chosen) {
  const resources = (end) => ask("resources", { [side]: end }, { side });
  return systemChooser({ forms, known: known.connectors, isSource: side === "source", ask: resources, chosen, stem });
}

/** How a file is read: its sheet in view, and the rest folded away unless the file could not be read. */
function reading(end, { type, sheets, sheet }, open) {
  const fields = forms.connectors[type].fields
    .filter((field) => READING.includes(field.name))
    .map((field) => (field.name === "encoding" ? { ...field, ...ENCODING } : field));
  const settings = grid(fields, end.settings, () => {});
  settings.addEventListener("change", () => setSource(end));
  const choose = (name) => {
    end.settings.sheet = name;
    setSource(end);
  };
  return el(
    "div",
    { class: "card-body stack reading" },
    sheets.length > 1 &&
      el(
        "label",
        { class: "row" },
        "Sheet",
        select(
          "Sheet",
          sheets.map((one) => [one, one]),
          end.settings.sheet ?? sheet,
          choose,
        ),
      ),
    folded("How the file is read", () => settings, open),
  );
}

async function setSource(end) {
  ends.source = null;
  source.done();
  suggest();
  const wasOpen = Boolean(preview.querySelector("details[open]")) && end === shown;
  shown = end;
  fill(preview, end && waiting("Reading…"));
  const notes = (...all) => el("div", { class: "notes" }, ...all);
  try {
    const sample = await readSample(end);
    if (!sample) return;
    const settings = end.settings && isFile(sample.type) && reading(end, sample, Boolean(sample.error) || wasOpen);
    if (sample.error) return fill(preview, notes(notice(sample.error)), settings);
    ends.source = end;
    source.done(
      `${end.file ?? end.resource} · ${sample.more ? "at least " : ""}${counted(sample.count, "record")}, ${counted(sample.columns.length, "field")}`,
    );
    fill(
      preview,
      recordTable({ ...sample, rows: sample.rows.slice(0, 5) }),
      notes(sample.notes.map((message) => notice({ message, level: "warn" }))),
      settings,
    );
    suggest();
  } catch (error) {
    fill(preview, notes(notice(error)));
  }
}

function setDestination(end) {
  ends.destination = end;
  destination.done(end?.resource);
  suggest();
}

async function suggest() {
  const ready = ends.source && ends.destination;
  suggestion.done();
  fill(
    suggestion.body,
    ready ? waiting("Matching fields…") : el("p", { class: "waiting" }, "It appears here once both sides are chosen."),
  );
  try {
    const found = await readSuggestion();
    if (!found) return;
    const create = async (given) =>
      location.assign(`/edit?${new URLSearchParams({ file: await ask("create", ends, given) })}`);
    const { summary, body } = suggestionView(found, stem(), create);
    suggestion.done(summary);
    fill(suggestion.body, body);
    suggestion.root.scrollIntoView({ block: "nearest" });
  } catch (error) {
    fill(suggestion.body, el("div", { class: "notes" }, notice(error)));
  }
}

const ways = {
  ...sampleWays((file) => setSource({ file, settings: {} })),
  "From a system": () => chooser("source", setSource),
};
const way = el("div", { class: "card-body stack" }, ways.Upload());
fill(
  source.body,
  tabs(Object.keys(ways), (name) => fill(way, ways[name]())),
  way,
  preview,
);
fill(destination.body, el("div", { class: "card-body stack" }, chooser("destination", setDestination)));
suggest();
