// The list of a pipeline's steps, connectors and triggers, and the dialog that adds one.

import { toast } from "/static/workbench.js";
import { select } from "./inputs.js";
import { button, dialog, el, fill, icon, iconButton, prose, samePath, spacer } from "./parts.js";
import { action, session, write } from "./session.js";

const KEYS = [
  ["↑ ↓", "Move between rows"],
  ["← →", "Fold or unfold the rows below"],
  ["Enter", "Edit the row"],
  ["N", "Add a row"],
  ["Delete", "Remove the row"],
  ["Alt ↑ ↓", "Move the row"],
  ["[ ]", "Previous or next sample record"],
  ["/", "Filter the rows"],
  ["Ctrl Enter", "Save"],
  ["Esc", "Close the row"],
  ["Ctrl Z", "Undo the last saved edit"],
  ["→ ←", "In a picker: open a nested field, or go back"],
];

export const allParts = ({ flows, connectors, triggers }) => [
  ...flows.flatMap((flow) => flow.steps),
  ...connectors,
  ...triggers,
];
export const groupOf = (path) =>
  path[0] === "triggers" ? "triggers" : path.at(-2) === "connectors" ? "connectors" : "steps";

export const undo = action(async () => {
  await write("undo");
  await session.show();
  toast("The last edit is undone.");
});

export const showKeys = () =>
  dialog("Keyboard", (close) => ({
    body: el(
      "dl",
      { class: "keys" },
      KEYS.flatMap(([keys, text]) => [
        el(
          "dt",
          {},
          keys.split(" ").map((key) => el("kbd", {}, key)),
        ),
        el("dd", {}, text),
      ]),
    ),
    foot: button("Close", () => close(), "", { autofocus: true }),
  }));

function chooseType(group, above) {
  return dialog(
    `Add a ${group.slice(0, -1)}`,
    (close) => ({
      body: [
        above,
        el(
          "div",
          { class: "types" },
          Object.entries(session.forms[group]).map(([type, { about }]) =>
            button([el("code", {}, type), el("small", {}, prose(about))], () => close(type), "quiet", {
              "aria-label": type,
            }),
          ),
        ),
      ],
    }),
    "broad",
  );
}

async function add(group, path, above) {
  const type = await chooseType(group, above);
  if (type)
    await session.show(undefined, {
      fresh: { path: path(), type, label: `New ${group.slice(0, -1)}`, settings: { type }, problems: [], isNew: true },
    });
}

function addStep(flow, current) {
  let place = flow.steps.findIndex((step) => samePath(step.path, current)) + 1 || flow.steps.length;
  const places = [[0, "At the start"], ...flow.steps.map((step, n) => [n + 1, `After ${step.label}`])];
  return add(
    "steps",
    () => [...flow.path, place],
    el(
      "label",
      { class: "row" },
      "Place",
      select("Place", places, place, (one) => (place = one)),
    ),
  );
}

function detail({ type, settings }) {
  const { resource, target, path, fields } = settings.config ?? {};
  return type === "map"
    ? `${Object.keys(fields ?? {}).length} fields`
    : (resource ?? target ?? path ?? settings.schedule ?? "");
}

export function drawOutline(current) {
  const { outline } = session,
    root = document.getElementById("outline");
  const entry = (part, about) => {
    const level = part.problems.some((one) => one.level === "bad") ? "bad" : "warn";
    return button(
      [
        el("span", { class: "label" }, part.label || part.type),
        el("small", { class: "clip grow" }, String(about)),
        part.problems.length > 0 &&
          el("span", { class: `badge ${level}`, title: "Problems" }, String(part.problems.length)),
      ],
      action(() => session.show(part.path)),
      `entry${part.settings.enabled === false ? " off" : ""}`,
      { "aria-current": samePath(part.path, current) && "true" },
    );
  };
  const section = (title, noun, adding, entries, none) =>
    el(
      "section",
      {},
      el("header", {}, el("h2", { class: "clip grow" }, title), iconButton("plus", `Add a ${noun}`, action(adding))),
      entries.length ? entries : el("small", {}, none),
    );
  const hadFocus = root.contains(document.activeElement);
  fill(
    root,
    outline.flows.map((flow) =>
      section(
        flow.name || "Steps",
        "step",
        () => addStep(flow, current),
        flow.steps.map((one) => entry(one, detail(one))),
        "None yet.",
      ),
    ),
    section(
      "Connectors",
      "connector",
      () => add("connectors", () => ["connectors", ""]),
      outline.connectors.map((one) => entry(one, one.type === one.label ? "" : one.type)),
      "None yet.",
    ),
    section(
      "Triggers",
      "trigger",
      () => add("triggers", () => ["triggers", outline.triggers.length]),
      outline.triggers.map((one) => entry(one, one.settings.schedule ?? one.settings.path ?? "")),
      "None: it runs when you start it.",
    ),
    spacer(),
    el(
      "footer",
      {},
      button([icon("undo"), "Undo edit"], undo, "quiet small", { disabled: !outline.can_undo }),
      spacer(),
      iconButton("keyboard", "Keyboard", showKeys),
    ),
  );
  if (hadFocus) root.querySelector("[aria-current]")?.focus();
}
