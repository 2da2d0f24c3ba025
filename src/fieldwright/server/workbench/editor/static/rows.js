// The table of a mapping's rows, with each row's preview and warnings.

import { actionBadge, sourceOf } from "./actions.js";
import { button, cell, el, icon, iconButton } from "./parts.js";

const WARNINGS = {
  drift: "Schema drift",
  duplicate: "Duplicate",
  incomplete: "Incomplete",
  mistake: "Mistake",
  required: "Required",
};
const MARKS = {
  optional: "optional",
  skip_empty: "skip empty",
  fill_only: "fill only",
  only_if_changed: "if changed",
  unlink: "unlink",
  no_create: "no create",
  no_update: "no update",
  inline: "inline",
  filter: "filtered",
  skip_record: "may skip",
};

export const idOf = (path) => JSON.stringify(path);
/** A doubt waits until then: it often says the same, and a row that fails does not look right. */
export const fails = (row) => row.problems.some((one) => one.places);
export const needsAttention = (row) => Boolean(row.doubt) || row.problems.length > 0;

/** Those that match, with the rows above them; without a filter, all but those below a folded row. */
export function visibleRows(rows, { text, attention, folded }) {
  const within = (row, other) =>
    other.path.length < row.path.length && idOf(row.path.slice(0, other.path.length)) === idOf(other.path);
  if (!text && !attention) {
    const closed = rows.filter((row) => folded.has(idOf(row.path)));
    return rows.filter((row) => !closed.some((other) => within(row, other)));
  }
  const words = (row) => `${row.dest} ${row.rule.from ?? ""} ${row.rule.code ?? ""}`.toLowerCase();
  const found = rows.filter((row) => words(row).includes(text.toLowerCase()) && (!attention || needsAttention(row)));
  return rows.filter((row) => found.some((one) => one === row || within(one, row)));
}

function warnings(row, view) {
  const line = (level, title, message, ...more) =>
    el(
      "div",
      { class: `warning ${level}` },
      el("span", { class: "badge" }, title),
      el("span", { class: "toned" }, message),
      ...more,
    );
  const act = (label, work, name) =>
    button(
      label,
      (event) => {
        event.stopPropagation();
        work();
      },
      "small",
      { tabindex: -1, "aria-label": name },
    );
  return [
    row.doubt &&
      !fails(row) &&
      line(
        "warn",
        "To check",
        row.doubt,
        act("Looks right", () => view.confirm(row), `${row.dest} looks right`),
      ),
    ...row.problems.map(({ kind, level, message, places }) =>
      places
        ? line(
            level,
            `Fails ${places.length} of ${view.count}`,
            message,
            !places.includes(view.record) && act("Show", () => view.showRecord(places[0])),
          )
        : line(level, WARNINGS[kind] ?? "Problem", message),
    ),
  ];
}

/** `view` has the `current` row's id, the `folded` ids, and what a click does. */
export function rowElement(row, hasChildren, view) {
  const id = idOf(row.path),
    isFolded = view.folded.has(id);
  const indent = () => Array.from({ length: row.depth }, () => el("span", { class: "indent" }));
  const fold = (event) => {
    event.stopPropagation();
    view.fold(row, !isFolded);
  };
  const part = (...children) => el("div", { role: "gridcell" }, ...children);
  const marks = Object.keys(MARKS)
    .filter((name) => row.rule[name])
    .map((name) => MARKS[name]);
  if (row.rule.to === "env") marks.push("to env");
  if (row.rule.enabled === false) marks.push("off");
  return el(
    "div",
    {
      role: "row",
      class: `map-row${row.enabled ? "" : " off"}`,
      "data-row": id,
      "aria-label": row.dest ?? "each element",
      "aria-level": row.depth + 1,
      "aria-expanded": hasChildren && String(!isFolded),
      "aria-selected": String(id === view.current),
      tabindex: -1,
      onclick: () => view.open(row),
    },
    part(
      indent(),
      hasChildren
        ? iconButton(isFolded ? "right" : "down", isFolded ? "Unfold" : "Fold", fold, { tabindex: -1 })
        : el("span", { class: "twisty" }),
      sourceOf(row.rule),
    ),
    part(row.read && cell(row.read)),
    part(actionBadge(row.rule)),
    part(
      indent(),
      el(
        "strong",
        { class: row.dest === null && "muted", title: row.rule.comment ?? row.dest },
        row.dest ?? "each element",
      ),
      row.rule.key === true && el("span", { class: "key", title: "Part of the key" }, icon("key")),
      marks.length > 0 && el("small", {}, marks.join(", ")),
    ),
    part(cell(row.made?.kind === "error" ? { kind: "error", text: "fails" } : row.made)),
    needsAttention(row) && el("div", { role: "gridcell", class: "warnings" }, warnings(row, view)),
  );
}
