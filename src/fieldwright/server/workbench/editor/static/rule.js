// The form of one row: its source, action, destination and options.

import { showError } from "/static/workbench.js";
import { ACTIONS, CONVERSION, NESTING, actionOf, actionSwitch } from "./actions.js";
import { correctionsField, correctionsOf } from "./corrections.js";
import { control, folded, form, grid, labelled, put } from "./form.js";
import { select } from "./inputs.js";
import { isRecord } from "./literal.js";
import { offering, pathOf } from "./offers.js";
import { button, el, fill } from "./parts.js";
import { picker } from "./picker.js";
import { ask, session } from "./session.js";

const LABELS = {
  key: "Key",
  optional: "Source may be missing",
  skip_empty: "Skip if empty",
  to: "Write to",
  jsonata: "JSONata",
  values: "Value table",
  value: "Constant",
  type: "Convert to",
};
const OWN = { values: ["strict_types"], fields: ["inline", "loop"], items: ["loop"], each: ["loop"] };
const USUAL = ["key", "optional", "skip_empty"];
const FORMATS = ["dd.MM.yyyy", "d/M/yyyy", "M/d/yyyy", "yyyyMMdd", "d MMM yyyy", "dd.MM.yyyy HH:mm", "M/d/yyyy h:mm a"];

const declared = (name) => {
  const field = session.forms.rule.find((one) => one.name === name);
  return { ...field, label: LABELS[name] ?? field.label, hints: field.language === "Python" ? "rule" : undefined };
};

/** Edits `draft`: its `rule`, its `dest` (null for a list's element) and the `lists` among that. */
export function ruleForm(step, parent, draft, changed) {
  const root = el("div", { class: "stack" }),
    context = { hints: session.forms.hints },
    withAction = actionSwitch();
  const fieldsOf = (side) => (trail) => ask("fields", { step, side, parent, trail });
  const corrects = () =>
    isRecord(draft.rule.lookup) && !draft.rule.lookup.match && !draft.rule.jsonata && correctionsOf(draft.rule);
  const sampled = async () =>
    draft.rule.from ? ask("values", { step, parent, source: draft.rule.from }).catch(() => []) : [];

  function draw(focus) {
    const { rule } = draft,
      action = actionOf(rule);
    const choose = (one) => {
      draft.rule = withAction(rule, one);
      prefill(one);
      draw("Action");
      changed();
    };
    const actions = select(
      "Action",
      Object.entries(ACTIONS)
        .map(([name, { label }]) => [name, label])
        .reverse(),
      action,
      choose,
    );
    const own = OWN[action] ?? [],
      nests = NESTING.includes(action);
    const shown = new Set([
      "from",
      "value",
      action,
      ...NESTING,
      ...Object.values(OWN).flat(),
      ...CONVERSION,
      ...USUAL,
      "lookup",
      ...(nests ? ["values"] : []),
      ...(corrects() && "code" in rule ? ["code"] : []),
    ]);
    const rest = session.forms.rule
      .map((field) => field.name)
      .filter(
        (name) =>
          !shown.has(name) ||
          (name in rule && ["value", "strict_types"].includes(name) && name !== action && !own.includes(name)),
      );
    const loops = action !== "fields" || "code" in rule || "jsonata" in rule;
    const corrections = el("div");
    const drawCorrections = () => {
      corrections.hidden = !corrects();
      fill(corrections, !corrections.hidden && correctionsField(rule, changed, sampled()));
    };
    drawCorrections();
    const some = (names) =>
      grid(
        names.map((name) => (name === "loop" ? { ...declared(name), default: loops } : declared(name))),
        rule,
        (name) => {
          if (name === "code" || name === "jsonata") drawCorrections();
          changed();
        },
        context,
      );
    fill(
      root,
      el("div", { class: "grid" }, action !== "value" && source(), draft.dest && destination()),
      labelled({ label: "Action", help: ACTIONS[action].help, kind: "choice" }, actions),
      main(action),
      action === "lookup" && corrections,
      own.length > 0 && some(own),
      !nests && conversion(),
      some(USUAL),
      folded(
        "More options",
        () => some(rest),
        rest.some((name) => name in rule),
      ),
    );
    if (focus) root.querySelector(`[aria-label="${focus}"]`)?.focus();
  }

  function source() {
    const set = (path) => {
      put(draft.rule, "from", path);
      changed();
    };
    const choose = (option, trail) => {
      set(pathOf(option, trail));
      suggest("Source");
    };
    return labelled(
      { label: "Source", kind: "text" },
      picker({
        label: "Source",
        value: draft.rule.from,
        load: fieldsOf("source"),
        choose,
        clear: () => set(undefined),
        typed: "Use the path",
      }),
    );
  }

  function destination() {
    const load = async (trail) => (await fieldsOf("destination")(trail)).filter((field) => field.writable);
    const choose = (option, trail) => {
      draft.dest = [...trail, option].map((one) => one.name);
      draft.lists = trail.filter((one) => one.list).map((one) => one.name);
      changed();
      suggest("Destination");
    };
    return labelled(
      { label: "Destination", kind: "text" },
      picker({ label: "Destination", value: draft.dest.join("."), load, choose, typed: "Use the name" }),
    );
  }

  /** A plain copy gets the conversion, value table or lookup that its two fields need. */
  async function suggest(focus) {
    const before = JSON.stringify(draft),
      { rule, dest } = draft;
    if (!rule.from || !dest?.length || Object.keys(rule).length > 1) return;
    const found = await ask("suggest", { step, parent, source: rule.from, dest }).catch(showError);
    if (!found || JSON.stringify(draft) !== before || Object.keys(found).length < 2 || !root.isConnected) return;
    draft.rule = found;
    draw(focus);
    changed();
  }

  function prefill(action) {
    const { flows, connectors, lookup_connector } = session.outline;
    const written = flows.flatMap((flow) => flow.steps).find((one) => one.type === "sync_record")?.settings
      .config?.connector;
    if (action === "lookup" && !lookup_connector && !Object.keys(draft.rule.lookup).length)
      put(draft.rule.lookup, "connector", written ?? connectors[0]?.label);
  }

  function main(action) {
    const { rule } = draft;
    if (action === "from" || NESTING.includes(action)) return null;
    if (action === "values" && isRecord(rule.values)) return valueTable();
    if (action === "lookup" && isRecord(rule.lookup)) {
      const fields = declared("lookup")
        .fields.filter((field) => field.name !== "fields")
        .map((field) => ({ ...field, usual: field.usual || field.name === "connector" }));
      return el(
        "div",
        { class: "nested" },
        form(fields, rule.lookup, changed, offering(rule.lookup, step), "More about the lookup"),
      );
    }
    const field = { ...declared(action), help: "", open: true };
    return labelled(
      field,
      control(
        field,
        rule[action],
        (value) => {
          rule[action] = value ?? "";
          changed();
        },
        context,
      ),
    );
  }

  function valueTable() {
    const { rule } = draft,
      holder = el("div"),
      choices = el("datalist", { id: "choices" });
    const entries = Object.entries(rule.values).map(([name, value]) => ({ name, value }));
    const field = {
      ...declared("values"),
      help: "",
      entries,
      heads: ["When it is", "Write"],
      item: { kind: "literal", list: "choices" },
    };
    const drawTable = () =>
      fill(
        holder,
        control(field, rule.values, (value) => {
          rule.values = value ?? {};
          changed();
        }),
      );
    async function fromSample() {
      const seen = await sampled();
      entries.push(...seen.filter((name) => !entries.some((one) => one.name === name)).map((name) => ({ name })));
      drawTable();
    }
    if (draft.dest?.length)
      fieldsOf("destination")(draft.dest.slice(0, -1)).then(
        (fields) => {
          const offered = fields.find((one) => one.name === draft.dest.at(-1))?.choices ?? {};
          fill(
            choices,
            Object.entries(offered).map(([value, label]) => el("option", { value }, label)),
          );
        },
        () => {},
      );
    drawTable();
    if (!entries.length) fromSample();
    return el(
      "div",
      { class: "field" },
      el(
        "div",
        { class: "row" },
        el("span", { class: "grow" }, field.label),
        button("Add the sample's values", fromSample, "quiet small"),
      ),
      holder,
      choices,
    );
  }

  function conversion() {
    const { rule } = draft,
      holder = el("div");
    const apply = (name) =>
      ({ format: /date/, timezone: /datetime/, locale: /date|number|decimal|integer/ })[name]?.test(rule.type ?? "") ??
      true;
    const drawFields = () => {
      const fields = CONVERSION.filter((name) => apply(name) || name in rule).map(declared);
      fill(
        holder,
        grid(fields, rule, (name) => {
          if (name === "type") {
            CONVERSION.filter((one) => !apply(one)).forEach((one) => delete rule[one]);
            drawFields();
            holder.querySelector("select").focus();
          }
          changed();
        }),
        el(
          "datalist",
          { id: "formats" },
          FORMATS.map((value) => el("option", { value })),
        ),
      );
      holder.querySelector("[aria-label=Format]")?.setAttribute("list", "formats");
    };
    drawFields();
    return holder;
  }

  draw();
  return root;
}
