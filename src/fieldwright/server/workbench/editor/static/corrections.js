// A table of values to replace before a lookup. Unlike a value table, it lets all others through.
// The file has it as the rule's code, in one fixed form, and code of any other form is left to the code field.

import { control, labelled, put } from "./form.js";
import { el, fill } from "./parts.js";

const ENDING = ".get(str(value), value)";

/** Null for code that is no such table. */
export function correctionsOf({ code }) {
  if (code === undefined) return {};
  if (typeof code !== "string" || !code.startsWith("{") || !code.endsWith(ENDING)) return null;
  try {
    const table = JSON.parse(code.slice(0, -ENDING.length));
    return Object.values(table).every((one) => typeof one === "string") ? table : null;
  } catch {
    return null;
  }
}

/** A text in JSON is the same text in Python. */
const codeOf = (table) =>
  `{${Object.entries(table)
    .map((pair) => pair.map((text) => JSON.stringify(text)).join(": "))
    .join(", ")}}${ENDING}`;

/** Edits `rule`. `seen` promises the sample's values. */
export function correctionsField(rule, changed, seen) {
  const offered = el("datalist", { id: "seen" });
  seen.then((values) =>
    fill(
      offered,
      values.map((value) => el("option", { value })),
    ),
  );
  const field = {
    kind: "pairs",
    label: "Corrections",
    help: "For values that are called otherwise there. All others are looked up as they are.",
    heads: ["When it is", "Look up"],
    names: "seen",
    item: { kind: "text" },
  };
  const table = control(field, correctionsOf(rule), (value) => {
    put(rule, "code", value && codeOf(value));
    changed();
  });
  return [labelled(field, table), offered];
}
