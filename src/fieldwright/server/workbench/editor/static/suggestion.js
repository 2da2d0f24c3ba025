// The suggested mapping of a new pipeline: which rows to keep, which are its key, and its name.

import { actionBadge, sourceOf } from "./actions.js";
import { cell, counted, el, fill, icon, notice, spacer } from "./parts.js";

/** `create` gets the name, the keys and the rows that are left out. */
export function suggestionView({ rows, notes, syncs, creates }, name, create) {
  const top = rows.filter((row) => !row.depth);
  const keys = new Set(top.filter((row) => row.rule.key).map((row) => row.dest)),
    leftOut = new Set();
  const status = el("div", { class: "notes" });
  const chosenKeys = () => [...keys].filter((dest) => !leftOut.has(dest));
  const advise = (...more) =>
    fill(
      status,
      notes.map((message) => notice({ message, level: "info" })),
      syncs &&
        !chosenKeys().length &&
        notice({
          level: "warn",
          message: "No field is the key yet.",
          remedy: "Tick the one that identifies a record, so that a second run updates it.",
        }),
      more,
    );

  const box = (label, checked, change) =>
    el("input", {
      type: "checkbox",
      "aria-label": label,
      checked,
      onchange: ({ target }) => {
        change(target);
        advise();
      },
    });
  const line = (row) =>
    el(
      "tr",
      { class: row.doubt && "doubted" },
      el(
        "td",
        {},
        !row.depth &&
          box(`Keep ${row.dest}`, true, (own) => {
            leftOut[own.checked ? "delete" : "add"](row.dest);
            own.closest("tr").classList.toggle("off", !own.checked);
          }),
      ),
      el("td", {}, "\u2003".repeat(row.depth), sourceOf(row.rule)),
      el("td", {}, cell(row.read)),
      el("td", {}, actionBadge(row.rule)),
      el("td", {}, "\u2003".repeat(row.depth), el("strong", {}, row.dest)),
      el(
        "td",
        {},
        syncs &&
          !row.depth &&
          box(`${row.dest} is a key`, keys.has(row.dest), (own) => keys[own.checked ? "add" : "delete"](row.dest)),
      ),
      el(
        "td",
        { class: "doubt" },
        row.doubt && el("div", { class: "warn toned" }, icon("alert"), el("span", {}, row.doubt)),
      ),
    );
  const head = [
    "Keep",
    "Source",
    "Example",
    "Action",
    creates ? "New column" : "Destination",
    syncs ? "Key" : "",
    "To check",
  ];
  const table = el(
    "table",
    { class: "suggested" },
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        head.map((text) => el("th", {}, text)),
      ),
    ),
    el("tbody", {}, rows.map(line)),
  );

  const input = el("input", { value: name, required: true, id: "pipeline-name" });
  const submit = el("button", { class: "primary" }, "Create pipeline");
  async function onsubmit(event) {
    event.preventDefault();
    submit.ariaBusy = "true";
    try {
      await create({ name: input.value, keys: chosenKeys(), left_out: [...leftOut] });
    } catch (error) {
      advise(notice(error));
      submit.ariaBusy = null;
    }
  }
  advise();
  const doubts = rows.filter((row) => row.doubt).length;
  return {
    summary: `${counted(rows.length, "row")}${doubts ? `, ${doubts} to check` : ""}`,
    body: [
      rows.length
        ? el("div", { class: "scroll" }, table)
        : el("p", { class: "waiting" }, "No field is alike enough to suggest. Add the rows in the editor."),
      status,
      el(
        "form",
        { class: "card-foot", onsubmit },
        el("span", { class: "muted" }, "You can change every row in the editor."),
        spacer(),
        el("label", { for: "pipeline-name" }, "Name"),
        input,
        submit,
      ),
    ],
  };
}
