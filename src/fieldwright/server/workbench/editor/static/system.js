// Choosing a system for a new pipeline: its kind, its settings, and then one of its resources.

import { form, labelled } from "./form.js";
import { button, el, fill, latest, notice, waiting } from "./parts.js";
import { picker } from "./picker.js";

const KINDS = {
  sql: ["Database", "PostgreSQL, MariaDB", "Table"],
  odoo: ["Odoo", "Any model", "Model"],
  frappe: ["Frappe", "ERPNext and others", "DocType"],
  odata: ["OData", "Dataverse and others", "Entity set"],
};
const EXAMPLES = { sql: "postgresql://user:password@host/database", odoo: "https://example.odoo.com" };
const FILES = [
  ["csv", "CSV"],
  ["excel", "Excel"],
  ["json", "JSON"],
  ["jsonl", "JSON Lines"],
  ["xml", "XML"],
  ["yaml", "YAML"],
];

/** `ask(end)` gives a system's resources. `chosen` gets the side as the server takes it, or null. */
export function systemChooser({ forms, known, isSource, ask, chosen, stem }) {
  const body = el("div", { class: "stack" });
  const isFile = (type) => FILES.some(([one]) => one === type);

  function resources(type, end, holder) {
    const label = KINDS[type]?.[2] ?? "Resource";
    const creates = !isSource && type === "sql";
    fill(holder, waiting("Connecting…"));
    return listed(end).then(
      (found) => {
        const choose = ({ name }) => chosen({ ...end, resource: name });
        const help = `Connected. ${creates ? "Choose a table, or type a name for a new one." : ""}`;
        fill(
          holder,
          el(
            "div",
            { class: "grid" },
            labelled(
              { label, help, kind: "text" },
              picker({ label, load: () => found, choose, typed: creates ? "New table" : "Use" }),
            ),
          ),
        );
        holder.querySelector("button").focus();
      },
      (error) => fill(holder, notice(error)),
    );
  }
  const listed = latest(ask);

  function connecting(type, settings = { type }) {
    const holder = el("div");
    const usual = (field) =>
      field.usual ||
      (type === "odoo" && field.name === "username") ||
      (isFile(type) && ["url", "username", "password"].includes(field.name));
    const fields = forms.connectors[type].fields.map((field) => ({
      ...field,
      usual: usual(field),
      placeholder: field.name === "url" ? EXAMPLES[type] : undefined,
    }));
    const onsubmit = (event) => {
      event.preventDefault();
      resources(type, { settings }, holder);
    };
    const kept = el("small", {}, "Passwords and keys go into the folder's .env file, not into the pipeline.");
    return [
      el(
        "form",
        { class: "stack", onsubmit },
        form(
          fields,
          settings,
          () => {
            fill(holder);
            chosen(null);
          },
          { hints: forms.hints },
        ),
        el("div", { class: "row" }, el("button", {}, "Connect"), kept),
      ),
      holder,
    ];
  }

  function naming(fields, values, end) {
    const report = () => chosen(fields.every((field) => values[field.name]) ? end() : null);
    const made = form(
      fields.map((field) => ({ kind: "text", usual: true, required: true, ...field })),
      values,
      () => {},
    );
    made.addEventListener("change", report);
    report();
    return made;
  }

  function sqlite() {
    const values = { file: "records.db", table: stem().replaceAll("-", "_") };
    const fields = [
      { name: "file", label: "Database file", help: "In the served folder. The first run makes it." },
      { name: "table", label: "Table" },
    ];
    return naming(fields, values, () => ({
      settings: { type: "sql", url: `sqlite:///${values.file}` },
      resource: values.table,
    }));
  }

  function file() {
    const values = { name: stem(), type: "csv" };
    const fields = [
      { name: "name", label: "File name", help: "Each run replaces it, in the folder `out`." },
      { name: "type", label: "Format", kind: "choice", options: FILES.map(([one]) => one) },
    ];
    return naming(fields, values, () => ({ settings: { type: values.type, path: "out" }, resource: values.name }));
  }

  function remote() {
    const holder = el("div", { class: "stack" }),
      values = { type: "csv" };
    const draw = () => {
      chosen(null);
      fill(holder, connecting(values.type ?? "csv"));
    };
    draw();
    return [
      form(
        [
          {
            name: "type",
            label: "Format",
            kind: "choice",
            usual: true,
            required: true,
            options: FILES.map(([one]) => one),
          },
        ],
        values,
        draw,
      ),
      holder,
    ];
  }

  function reused({ file, name, type }) {
    const holder = el("div");
    resources(type, { like: [file, name] }, holder);
    return holder;
  }

  const able = (type) => forms.connectors[type]?.[isSource ? "reads" : "syncs"] && type !== "http";
  const offers = [
    ...known.filter((one) => able(one.type)).map((one) => [one.name, `As in ${one.file}`, () => reused(one)]),
    ...(isSource ? [] : [["SQLite", "Needs no setup", sqlite]]),
    ...Object.keys(forms.connectors)
      .filter((type) => able(type) && !isFile(type))
      .map((type) => [
        KINDS[type]?.[0] ?? type,
        KINDS[type]?.[1] ?? forms.connectors[type].about,
        () => connecting(type),
      ]),
    isSource ? ["Remote files", "SFTP or S3", remote] : ["File", "CSV, Excel, JSON, XML", file],
  ];
  const tiles = offers.map(([title, about, build]) =>
    button(
      [el("strong", { class: "clip" }, title), el("small", { class: "clip" }, about)],
      (event) => {
        tiles.forEach((tile) => (tile.ariaPressed = String(tile === event.currentTarget)));
        chosen(null);
        fill(body, build());
        body.querySelector("input")?.focus();
      },
      "tile",
      { "aria-pressed": "false" },
    ),
  );
  return [el("div", { class: "tiles" }, tiles), body];
}
