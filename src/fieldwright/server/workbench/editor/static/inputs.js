// The controls for a single value, by the kind of their field.

import { kindOf, parsed, spelled } from "./literal.js";
import { el } from "./parts.js";

export function input(field, text, change, more = {}) {
  const placeholder =
    field.placeholder ?? (field.default == null || typeof field.default === "object" ? null : String(field.default));
  return el("input", {
    "aria-label": field.label,
    "aria-required": field.required && "true",
    placeholder,
    value: text,
    autocomplete: "off",
    spellcheck: "false",
    oninput: ({ target }) => change(target.value),
    ...more,
  });
}

/** `options` are pairs of a value and its text. */
export function select(label, options, value, change, look = "") {
  const all = options.some(([one]) => one === value) ? options : [...options, [value, spelled(value)]];
  const onchange = ({ target }) => change(all[target.selectedIndex][0]);
  return el(
    "select",
    { "aria-label": label, class: look, onchange },
    all.map(([one, text]) => el("option", { selected: one === value }, text)),
  );
}

export const PLAIN = {
  text: (field, value, change) => input(field, value?.$number ?? value, (text) => change(text || undefined)),
  secret: (field, value, change) =>
    input(field, value?.$number ?? value, (text) => change(text || undefined), {
      type: String(value).startsWith("${") ? "text" : "password",
      autocomplete: "new-password",
      onfocus: ({ target }) => target.select(),
    }),
  number: (field, value, change) =>
    input(field, spelled(value ?? undefined), (text) => change(parsed(text.trim())), { inputmode: "decimal" }),

  literal(field, value, change) {
    const kind = el("small", {}, kindOf(value));
    const typed = (text) => {
      kind.textContent = kindOf(parsed(text));
      change(parsed(text));
    };
    return el(
      "div",
      { class: "literal", title: 'Put a number in quotes to keep it as text: "12"' },
      input(field, spelled(value), typed, { list: field.list }),
      kind,
    );
  },

  flag: (field, value, change) =>
    el("input", {
      type: "checkbox",
      "aria-label": field.label,
      checked: value ?? field.default ?? false,
      onchange: ({ target }) => change(target.checked === (field.default ?? null) ? undefined : target.checked),
    }),

  choice(field, value, change) {
    const options = field.options.map((one) => [one, String(one)]);
    if (field.default == null)
      return select(
        field.label,
        [[undefined, field.required ? "Choose…" : "–"], ...options],
        value ?? undefined,
        change,
      );
    return select(field.label, options, value ?? field.default, change);
  },
};
