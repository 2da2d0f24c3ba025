// The panel in which a row is edited. Each change is previewed, and only Save writes it to the file.

import { button, cell, el, fill, icon, iconButton, notice, samePath, spacer } from "./parts.js";
import { fails } from "./rows.js";
import { ruleForm } from "./rule.js";
import { save, session, write } from "./session.js";

/**
 * `row` is one of the mapping's, or a start for a new one, which has no `path`. `view` is the mapping around it:
 * its `step`, the `record` in view, and `preview`, `saved`, `close`, `remove`, `move`, `addBelow` and `showRecord`.
 */
export function inspector(row, view) {
  const draft = {
    rule: structuredClone(row.rule),
    dest: row.dest === null ? null : [row.dest].filter(Boolean),
    lists: [],
  };
  const result = el("div", { class: "result stack", "aria-live": "polite" });
  let running = false,
    again = false,
    timer;

  function change() {
    const own = { step: view.step, dest: draft.dest ?? [], rule: draft.rule, lists: draft.lists };
    return row.path ? ["save_row", { ...own, row: row.path }] : ["add_row", { ...own, parent: row.parent }];
  }

  function show(shown) {
    const others = (problem) =>
      problem.places &&
      !problem.places.includes(view.record()) &&
      button("Show", () => view.showRecord(problem.places[0]), "small");
    const made = shown.made?.kind === "error" ? { kind: "error", text: "fails" } : shown.made;
    fill(
      result,
      el("div", { class: "flow" }, shown.read && [cell(shown.read), icon("arrow")], cell(made)),
      shown.problems.map((one) => notice(one, others(one))),
    );
  }

  // One preview at a time, and the last change is always previewed.
  async function preview() {
    if (draft.dest?.length === 0) return;
    if (running) return void (again = true);
    running = true;
    try {
      const [name, given] = change();
      const { mapping, place } = await write("draft", {
        change: name,
        arguments: given,
        step: view.step,
        record: view.record(),
      });
      if (!root.isConnected) return;
      view.preview(mapping, place);
      const shown = mapping.rows.find((one) => samePath(one.path, place));
      if (shown) show(shown);
    } catch (error) {
      fill(result, notice(error));
    } finally {
      running = false;
      if (again && root.isConnected) {
        again = false;
        preview();
      }
    }
  }

  async function store() {
    if (submit.ariaBusy) return false;
    submit.ariaBusy = "true";
    clearTimeout(timer);
    try {
      const place = await save(...change());
      session.unsaved = null;
      await view.saved(place);
      return true;
    } catch (error) {
      fill(result, notice(error));
      return false;
    } finally {
      submit.ariaBusy = null;
    }
  }

  function changed() {
    session.unsaved = store;
    submit.textContent = row.path ? "Save" : "Add row";
    clearTimeout(timer);
    timer = setTimeout(preview, 80);
  }

  const submit = el(
    "button",
    { class: "primary", title: "Ctrl+Enter" },
    row.path ? (row.doubt && !fails(row) ? "Looks right" : "Save") : "Add row",
  );
  const cancel = () => {
    session.unsaved = null;
    view.close();
  };
  const tools = row.path &&
    row.dest !== null && [
      iconButton("up", "Move up", () => view.move(row, -1)),
      iconButton("down", "Move down", () => view.move(row, 1)),
      iconButton("trash", "Remove row", () => view.remove(row)),
    ];
  const root = el(
    "form",
    {
      class: "inspector",
      "aria-label": "Row",
      onsubmit: (event) => {
        event.preventDefault();
        store();
      },
    },
    el(
      "div",
      { class: "card-head" },
      el("h2", { class: "clip grow" }, row.path ? (row.dest ?? "Each element") : "New row"),
      tools || [],
    ),
    el(
      "div",
      { class: "card-body stack" },
      row.doubt && notice({ level: "warn", message: `To check: ${row.doubt}` }),
      row.anchor && notice({ level: "info", message: `This row is shared through the YAML anchor &${row.anchor}.` }),
      ruleForm(view.step, row.parent, draft, changed),
    ),
    el("div", { class: "previewed" }, el("small", {}, "Preview"), result),
    el(
      "div",
      { class: "card-foot" },
      row.container && button([icon("plus"), "Row below"], () => view.addBelow(row), "quiet"),
      spacer(),
      button("Cancel", cancel),
      submit,
    ),
  );
  root.addEventListener("keydown", (event) => event.key === "Escape" && (event.preventDefault(), view.close()));

  if (row.path) show(row);
  else fill(result, el("span", { class: "muted" }, "Choose a source and a destination."));
  if (!row.path && row.dest && row.rule.from) queueMicrotask(changed);
  return {
    root,
    refresh: (rows) => (session.unsaved ? preview() : rows.filter((one) => samePath(one.path, row.path)).forEach(show)),
  };
}
