// Forms from declarations. A control reports a value only when it is edited, so the rest goes back as it came.
// `undefined` is a setting that is left out. `context` has the `hints` for code, and `special(field)`, which may
// give a control of its own for a field.

import { codeField } from "./code.js";
import { PLAIN, input, select } from "./inputs.js";
import { isNumber, isRecord } from "./literal.js";
import { button, el, fill, icon, iconButton, prose } from "./parts.js";

const SHAPES = {
  object: "fields",
  pairs: "pairs",
  list: "list",
  variant: "fields",
  flag: "yes or no",
  literal: "value",
};
const isLine = (value) => typeof value === "string" && !value.includes("\n");
const isPlain = (field) => field.kind in PLAIN;

function fits(field, value) {
  if (value == null) return true;
  const { kind } = field;
  if (kind === "text" || kind === "secret") return isLine(value) || isNumber(value);
  if (kind === "code") return typeof value === "string";
  if (kind === "flag") return typeof value === "boolean";
  if (kind === "variant") return isRecord(value) && value.type in field.variants;
  if (kind === "either") return field.kinds.some((one) => fits(one, value));
  return kind === "object" || kind === "pairs" ? isRecord(value) : true;
}

/** Lines that can be added and removed. `build(entry, changed)` gives a line's controls, and edits `entry`. */
function lines(label, entries, build, report, head) {
  const body = el("div", { class: "lines" });
  const changed = () => {
    heading.hidden = !entries.length || !head;
    report(entries);
  };
  const heading = el(
    "div",
    { class: "line heading", hidden: !entries.length || !head },
    head ?? [],
    el("span", { class: "end" }),
  );
  const line = (entry) => {
    const remove = () => {
      entries.splice(entries.indexOf(entry), 1);
      made.remove();
      add.focus();
      changed();
    };
    const made = el(
      "div",
      { class: "line" },
      build(entry, changed),
      iconButton("close", `Remove from ${label}`, remove),
    );
    return made;
  };
  const add = button(
    [icon("plus"), "Add"],
    () => {
      entries.push({});
      heading.hidden = !head;
      add.before(line(entries.at(-1)));
      add.previousSibling.querySelector("input, select, textarea, button").focus();
    },
    "quiet small add",
    { "aria-label": `Add to ${label}` },
  );
  fill(body, heading, entries.map(line), add);
  return body;
}

const CONTROLS = {
  ...PLAIN,

  code: (field, value, change, { hints }) =>
    codeField({
      ...field,
      value,
      change,
      hints: hints?.[field.hints ?? field.language],
      open: field.open ?? field.required,
    }),

  object(field, value, change, context) {
    const own = { ...value };
    if (field.fields.length === 1 && field.fields[0].kind === "code") {
      const [{ name, language }] = field.fields;
      return control(
        { kind: "code", label: field.label, language },
        own[name],
        (code) => change(code && { [name]: code }),
        context,
      );
    }
    const changed = () => change(Object.keys(own).length ? own : undefined);
    return el("div", { class: "nested" }, form(field.fields, own, changed, context));
  },

  variant(field, value, change, context) {
    const body = el("div", { class: "nested" });
    const draw = (own) => fill(body, own && form(field.variants[own.type].fields, own, () => change(own), context));
    const choose = (type) => {
      value = type && { type };
      draw(value);
      change(value);
    };
    draw(value && { ...value });
    const options = [
      [undefined, field.required ? "Choose…" : "–"],
      ...Object.keys(field.variants).map((one) => [one, one]),
    ];
    return el("div", { class: "lines" }, select(field.label, options, value?.type, choose), body);
  },

  either(field, value, change, context) {
    const body = el("div", { class: "grow" });
    const exact = (one) => (one.kind === "list" ? Array.isArray(value) : one.kind !== "literal" && fits(one, value));
    const first = (value != null && field.kinds.find(exact)) || field.kinds[0];
    const draw = (kind, own) => fill(body, control({ ...field, ...kind }, own, change, context));
    const shape = (one) => (one.fields?.length === 1 ? one.fields[0].name : (SHAPES[one.kind] ?? one.kind));
    const choose = (kind) => {
      draw(kind, undefined);
      change(undefined);
    };
    draw(first, value);
    return el(
      "div",
      { class: "line" },
      body,
      select(
        `Form of ${field.label}`,
        field.kinds.map((one) => [one, shape(one)]),
        first,
        choose,
        "shape",
      ),
    );
  },

  pairs(field, value, change, context) {
    const entries = field.entries ?? Object.entries(value ?? {}).map(([name, inner]) => ({ name, value: inner }));
    const report = (all) => {
      const filled = all.filter((one) => one.name !== undefined && one.value !== undefined);
      change(filled.length ? Object.fromEntries(filled.map((one) => [one.name, one.value])) : undefined);
    };
    const [names, values] = field.heads ?? ["Name", "Value"];
    return lines(
      field.label,
      entries,
      (entry, changed) => [
        input(
          { label: `${field.label}: ${names}`, placeholder: names },
          entry.name,
          (text) => {
            entry.name = text;
            changed();
          },
          { class: "name", list: field.names },
        ),
        control(
          { ...field.item, label: `${field.label}: ${values}`, placeholder: values },
          entry.value,
          (own) => {
            entry.value = own;
            changed();
          },
          context,
        ),
      ],
      report,
    );
  },

  list(field, value, change, context) {
    const entries = [value ?? []].flat().map((one) => ({ value: one }));
    const report = (all) => {
      const filled = all.map((one) => one.value).filter((one) => one !== undefined);
      change(filled.length ? filled : undefined);
    };
    const columns =
      field.item.fields?.every(isPlain) &&
      field.item.fields.length < 6 &&
      entries.every((one) => isRecord(one.value)) &&
      field.item.fields;
    const slot = (column, inner) => el("div", { class: `slot ${column.kind}`, title: column.help }, inner);
    const build = (entry, changed) => {
      const set = (own) => {
        entry.value = own;
        changed();
      };
      if (!columns) return control({ name: field.name, label: field.label, ...field.item }, entry.value, set, context);
      const own = { ...entry.value };
      return columns.map((column) =>
        slot(
          column,
          control(
            column,
            own[column.name],
            (inner) => set(Object.keys(put(own, column.name, inner)).length ? own : undefined),
            context,
          ),
        ),
      );
    };
    return lines(
      field.label,
      entries,
      build,
      report,
      columns ? columns.map((column) => slot(column, column.label)) : undefined,
    );
  },
};

export function put(record, name, value) {
  if (value === undefined) delete record[name];
  else record[name] = value;
  return record;
}

export function control(field, value, change, context = {}) {
  if (!fits(field, value)) return CONTROLS.literal(field, value, change);
  return context.special?.(field, value, change) ?? CONTROLS[field.kind](field, value, change, context);
}

export function labelled(field, made) {
  const help = field.help && el("small", {}, prose(field.help));
  if (made.type === "checkbox") return el("label", { class: "option" }, made, el("span", {}, field.label, " ", help));
  const wide = !isPlain(field) && !(field.kind === "either" && isPlain(field.kinds[0]));
  const label = el("span", {}, field.label, field.required && el("span", { class: "needed", title: "Required" }, " *"));
  return el("div", { class: `field${wide ? " whole" : ""}` }, label, wide ? [help, made] : [made, help]);
}

/** A grid of these fields, which edits `values` in place. */
export function grid(fields, values, changed, context) {
  const one = (field) =>
    labelled(
      field,
      control(
        field,
        values[field.name],
        (value) => {
          put(values, field.name, value);
          changed(field.name);
        },
        context,
      ),
    );
  const isFlag = (field) => field.kind === "flag";
  return el(
    "div",
    { class: "grid" },
    fields.filter((field) => !isFlag(field)).map(one),
    fields.filter(isFlag).map(one),
  );
}

/** A section that is built when it is first opened. */
export function folded(title, build, open = false) {
  const made = el("details", { class: "folded", open }, el("summary", {}, title));
  const draw = () => made.open && made.children.length === 1 && made.append(build());
  made.addEventListener("toggle", draw);
  draw();
  return made;
}

/** The usual fields and those that are set, and the others folded away. */
export function form(fields, values, changed, context, more = "More settings") {
  const first = fields.filter((field) => field.usual || field.name in values);
  const rest = fields.filter((field) => !first.includes(field));
  return el(
    "div",
    { class: "form" },
    first.length > 0 && grid(first, values, changed, context),
    rest.length > 0 && folded(more, () => grid(rest, values, changed, context)),
  );
}
