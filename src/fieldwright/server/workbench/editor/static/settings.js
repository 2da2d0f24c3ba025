// The form of a step, a connector or a trigger, and what a step gives.

import { showError, toast } from "/static/workbench.js";
import { folded, form, grid, labelled } from "./form.js";
import { isRecord } from "./literal.js";
import { offering } from "./offers.js";
import { groupOf } from "./outline.js";
import { button, counted, el, empty, fill, icon, notice, recordTable, spacer } from "./parts.js";
import { chooseSample } from "./sample.js";
import { ask, save, session } from "./session.js";

const EDITED_ELSEWHERE = ["fields", "source", "destination"]; // of a map step

const isLocal = (connector) => session.forms.connectors[connector?.type]?.reads && !connector.settings.url;

function stepForm(part, settings, changed) {
  const { forms, outline } = session;
  const config = (settings.config = isRecord(settings.config) ? settings.config : {});
  if (part.type === "map") config.fields ??= {};
  const own = el("div", { class: "stack" }),
    context = offering(config, part.path);
  if (part.type === "http") context.hints = { ...forms.hints, Python: forms.hints.http };
  function draw() {
    const connector = outline.connectors.find((one) => one.label === config.connector);
    const filters = (part.type === "read" && forms.connectors[connector?.type]?.filters) || [];
    const fields = forms.steps[part.type].fields.filter(
      (field) => part.type !== "map" || !EDITED_ELSEWHERE.includes(field.name),
    );
    const first = fields.filter((field) => field.name === "connector");
    fill(
      own,
      form(
        [...new Set([...first, ...fields]), ...filters],
        config,
        (name) => {
          changed();
          if (name === "connector" && part.type === "read") {
            draw();
            own.querySelector("select").focus();
          }
        },
        context,
      ),
      part.type === "read" &&
        isLocal(connector) &&
        el("div", {}, button([icon("upload"), "Read another file…"], anotherFile)),
    );
  }
  async function anotherFile() {
    const file = await chooseSample(
      "Read another file",
      "The step reads it from now on. The earlier file stays where it is.",
    );
    const resource = file && (await ask("resource_of", { connector: config.connector, file }).catch(showError));
    if (resource) {
      config.resource = resource;
      changed();
      draw();
    }
  }
  draw();
  const isSet = forms.step.some((field) => field.name !== "name" && field.name in settings);
  return [
    own,
    folded("Name, condition and errors", () => grid(forms.step, settings, changed, { hints: forms.hints }), isSet),
  ];
}

export function settingsView(part) {
  const group = groupOf(part.path),
    declared = session.forms[group][part.type];
  if (!Object.hasOwn(session.forms[group], part.type))
    return empty(
      "alert",
      "This type is not known",
      `Correct line ${part.line} of the file, or remove this part and add it anew.`,
    );
  const settings = structuredClone(part.settings),
    status = el("div");
  let name = part.isNew ? part.type : part.label;

  async function store() {
    try {
      const place = await {
        steps: () => save(part.isNew ? "add_step" : "save_step", { step: part.path, settings }),
        connectors: () => save("save_connector", { name, settings, new: Boolean(part.isNew) }),
        triggers: () => save("save_trigger", { place: part.path[1], settings }),
      }[group]();
      session.unsaved = null;
      await session.show(place);
      toast("Saved.");
      return true;
    } catch (error) {
      fill(status, error.status !== 409 && notice(error));
      return false;
    }
  }
  const submit = el(
    "button",
    { class: "primary", disabled: !part.isNew },
    part.isNew ? `Add ${group.slice(0, -1)}` : "Save",
  );
  const discard = button(
    part.isNew ? "Cancel" : "Discard",
    () => {
      session.unsaved = null;
      session.show();
    },
    "",
    { disabled: !part.isNew },
  );
  const changed = () => {
    session.unsaved = store;
    submit.disabled = discard.disabled = false;
  };

  const naming = el("input", {
    "aria-label": "Name",
    value: name,
    oninput: ({ target }) => {
      name = target.value;
      changed();
    },
  });
  const overridden = `In ${session.outline.environment}, the file's environment sets ${part.overridden?.join(", ")} instead.`;
  const body =
    group === "steps"
      ? stepForm(part, settings, changed)
      : [
          part.overridden?.length > 0 && notice({ level: "info", message: overridden }),
          group === "connectors" &&
            part.isNew &&
            el(
              "div",
              { class: "grid" },
              labelled({ label: "Name", kind: "text", required: true, help: "Steps refer to it by this." }, naming),
            ),
          form(declared.fields, settings, changed, { hints: session.forms.hints }),
        ];
  const kept =
    group !== "steps" && el("small", {}, "Passwords and keys go into the folder's .env file, not into the pipeline.");
  return el(
    "form",
    {
      class: "card settings",
      "aria-label": "Settings",
      onsubmit: (event) => {
        event.preventDefault();
        store();
      },
    },
    el("div", { class: "card-body stack" }, body, status),
    el("div", { class: "card-foot" }, kept, spacer(), discard, submit),
  );
}

export function outputView(output) {
  const problems = [
    ...(output.error ? [{ message: output.error }] : []),
    ...output.notes.map((message) => ({ message, level: "warn" })),
  ];
  const about = `${counted(output.count, "sample record")}, as a plan finds them. Nothing is written.`;
  return el(
    "section",
    { class: "card", "aria-label": "Output" },
    el(
      "div",
      { class: "card-head" },
      el("h2", {}, "Output"),
      output.count > 0 && el("span", { class: "muted" }, about),
    ),
    problems.length > 0 &&
      el(
        "div",
        { class: "notes" },
        problems.map((one) => notice(one)),
      ),
    output.count
      ? recordTable(output)
      : !problems.length && empty("table", "No records", "This step gives none for the sample."),
  );
}
