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
const EXAMPLES = {
  sql: "postgresql://user:password@host/database",
  odoo: "https://example.odoo.com",
  frappe: "https://erp.example.com",
  odata: "https://example.crm4.dynamics.com/api/data/v9.2",
};
const FILES = [
  ["csv", "CSV"],
  ["excel", "Excel"],
  ["json", "JSON"],
  ["jsonl", "JSON Lines"],
  ["xml", "XML"],
  ["yaml", "YAML"],
];
const FORMAT = { name: "type", label: "Format", kind: "choice", default: "csv", options: FILES.map(([one]) => one) };
// What reaches a folder on a server, whatever its files' format. How a file is read is set below its sample.
const REMOTE = {
  url: { usual: true, required: true, placeholder: "sftp://files.example.com/outbox" },
  username: { usual: true },
  password: { usual: true },
  host_key: { usual: true },
  key_file: { usual: true, help: "SFTP: a file in the served folder with the private key to log in with." },
  known_hosts: {},
  endpoint: {},
};

export const isFile = (type) => FILES.some(([one]) => one === type);

/** `ask(end)` gives a system's resources. `chosen` gets the side as the server takes it, or null. */
export function systemChooser({ forms, known, isSource, ask, chosen, stem }) {
  const body = el("div", { class: "stack" });

  function resources(type, end, holder) {
    const label = KINDS[type]?.[2] ?? (isFile(type) ? "File" : "Resource");
    const creates = !isSource && type === "sql";
    fill(holder, waiting("Connecting…"));
    return listed(end).then(
      (found) => {
        const choose = ({ name }) => chosen({ ...structuredClone(end), resource: name });
        const none = isFile(type) ? `The folder has no ${type} file.` : "It offers this login no list: type the name.";
        const help = `Connected. ${creates ? "Choose a table, or type a name for a new one." : found.length ? "" : none}`;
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

  function connecting(settings, fields) {
    const holder = el("div");
    const onsubmit = (event) => {
      event.preventDefault();
      for (const input of event.target.querySelectorAll("[aria-required]")) input.required = true;
      if (event.target.reportValidity()) resources(settings.type, { settings }, holder);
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

  function system(type) {
    const fields = forms.connectors[type].fields.map((field) => ({
      ...field,
      usual: field.usual || (type === "odoo" && field.name === "username"),
      placeholder: field.name === "url" ? EXAMPLES[type] : undefined,
    }));
    return connecting({ type }, fields);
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
      FORMAT,
    ];
    return naming(fields, values, () => ({ settings: { type: values.type, path: "out" }, resource: values.name }));
  }

  function remote() {
    const declared = (name) => forms.connectors.csv.fields.find((field) => field.name === name);
    const [url, ...login] = Object.entries(REMOTE).map(([name, own]) => ({ ...declared(name), ...own }));
    return connecting({ type: "csv" }, [url, FORMAT, ...login]);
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
        () => system(type),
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
