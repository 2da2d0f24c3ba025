// What a row can do, which keys of its rule say so, and how that is shown in a table.

import { spelled } from "./literal.js";
import { el } from "./parts.js";

// From the strongest on: a rule's action is the first of these keys that it has.
export const ACTIONS = {
  items: {
    label: "List of objects",
    start: {},
    help: "One object for each source item. The rows below this one fill it.",
  },
  each: { label: "List", start: ".", help: "One value for each source item. The row below this one makes it." },
  fields: { label: "Object", start: {}, help: "A nested object. The rows below this one fill it." },
  lookup: { label: "Lookup", start: {}, help: "Finds a record by the value, and gives its id." },
  values: { label: "Value table", start: {}, help: "Replaces each value. One that the table lacks fails the record." },
  code: { label: "Code", start: "value", help: "Python. Its last expression is the result." },
  jsonata: { label: "JSONata", start: "$", help: "A JSONata expression." },
  value: { label: "Constant", start: "", help: "The same value for every record." },
  from: { label: "Direct", help: "Copies the value." },
};
export const NESTING = ["items", "each", "fields"];
export const CONVERSION = ["type", "format", "locale", "timezone", "default"];

export const actionOf = (rule) => Object.keys(ACTIONS).find((name) => name in rule) ?? "from";

const OF_ACTIONS = [...Object.keys(ACTIONS).filter((name) => name !== "from"), "strict_types", "inline", "loop"];
const part = (rule, test) => Object.fromEntries(Object.entries(rule).filter(([name]) => test(name)));

/**
 * Gives the function that makes a rule with another action, keeping the options and the rows below it that still apply.
 * What it drops comes back with an action that can use it, since the arrow keys pass through every action on their way.
 */
export function actionSwitch() {
  const left = {};
  let spare = {},
    children;
  return (rule, action) => {
    left[actionOf(rule)] = part(rule, (name) => OF_ACTIONS.includes(name));
    children = rule.fields ?? rule.items ?? children;
    const options = { ...spare, ...part(rule, (name) => !OF_ACTIONS.includes(name)) };
    const useless =
      action === "value" ? ["from", "optional", "only_if_triggered"] : NESTING.includes(action) ? CONVERSION : [];
    spare = part(options, (name) => useless.includes(name));
    const made = part(options, (name) => !useless.includes(name));
    if (action === "from") return made;
    const start = action === "code" && !made.from ? "None" : structuredClone(ACTIONS[action].start);
    return {
      ...made,
      [action]: start,
      ...left[action],
      ...(["fields", "items"].includes(action) && children && { [action]: children }),
    };
  };
}

export function sourceOf(rule) {
  if (rule.from !== undefined)
    return el("span", { title: spelled(rule.from) }, rule.from === "." ? "the value itself" : String(rule.from));
  const text =
    rule.code ??
    rule.jsonata ??
    ("value" in rule ? spelled(rule.value) : Object.values(rule.lookup?.match ?? {}).join(", "));
  return el("code", { class: "muted", title: text }, String(text));
}

export function actionBadge(rule) {
  const action = actionOf(rule);
  const detail = action === "lookup" ? rule.lookup?.resource : rule.type;
  return el(
    "span",
    { class: "action" },
    el("span", { class: action === "from" ? "badge" : "badge info" }, ACTIONS[action].label),
    detail && el("small", {}, ` ${detail}`),
  );
}
