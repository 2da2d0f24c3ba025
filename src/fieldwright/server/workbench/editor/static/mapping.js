// A map step: its rows, the sample record in view, and the row that is being edited.

import { showError, toast } from "/static/workbench.js";
import { inspector } from "./inspector.js";
import { button, el, empty, fill, icon, iconButton, latest, notice, samePath } from "./parts.js";
import { idOf, needsAttention, rowElement, visibleRows } from "./rows.js";
import { importRows, setSchema } from "./schemas.js";
import { action, ask, save, session } from "./session.js";

const HEADS = ["Source", "Sample value", "Action", "Destination", "Result"];
const memories = new Map();

/** What is kept of a step's view while the file is read again. */
export function memoryOf(step) {
  if (!memories.has(idOf(step)))
    memories.set(idOf(step), { text: "", attention: false, folded: new Set(), record: 0, current: null, scroll: 0 });
  return memories.get(idOf(step));
}

/** `options.row` is the row to focus, and `options.open` opens it too. */
export function mappingView(step, saved, options) {
  const memory = memoryOf(step),
    readStep = latest(ask);
  let mapping = saved,
    panel = null,
    shown = [];
  memory.record = mapping.sample.place;
  if (options.row) memory.current = idOf(options.row);

  const body = el("div", { role: "rowgroup" }),
    above = el("div", { class: "notes" }),
    below = el("div", { class: "unused" });
  const pager = el("span", { class: "pager-text" }),
    aside = el("div", { class: "aside", hidden: true });
  const table = el(
    "div",
    { role: "treegrid", class: "map-rows", "aria-label": "Rows", onkeydown: rowKeys },
    el(
      "div",
      { role: "row", class: "map-row heads" },
      HEADS.map((text) => el("div", { role: "columnheader" }, text)),
    ),
    body,
  );
  const nothing = el("div");
  const scroller = el(
    "div",
    { class: "scroller", onscroll: () => (memory.scroll = scroller.scrollTop) },
    above,
    table,
    nothing,
    below,
  );
  const filter = el("input", {
    type: "search",
    class: "small",
    placeholder: "Filter rows",
    "aria-label": "Filter rows",
    value: memory.text,
    oninput: () => {
      memory.text = filter.value;
      draw();
    },
    onkeydown: (event) => ["ArrowDown", "Enter"].includes(event.key) && (event.preventDefault(), focus(shown[0])),
  });
  const attention = button(
    "",
    () => {
      memory.attention = !memory.attention;
      draw();
    },
    "small attention",
  );
  const [previous, next] = [
    ["left", "Previous record", -1],
    ["right", "Next record", 1],
  ].map(([symbol, label, by]) => iconButton(symbol, label, () => showRecord(memory.record + by)));

  const reload = (row, more) => session.show(step, { row, ...more });
  const stillThere = (row) => memoryOf(step).view.rowAt(row.path);
  const view = {
    step,
    folded: memory.folded,
    record: () => memory.record,
    rowAt: (path) => saved.rows.find((row) => samePath(row.path, path)),
    edit,
    saved: (place) => reload(place),
    preview: (drafted, place) => {
      mapping = drafted;
      memory.current = idOf(place);
      draw();
    },
    close: action(() => memory.view.edit(null)),
    open: action((row) => stillThere(row) && memory.view.edit(stillThere(row))),
    addBelow: action((parent, start) =>
      memory.view.edit({ parent: parent?.path ?? null, dest: "", rule: {}, ...start }),
    ),
    confirm: action(async (row) => reload(await save("confirm_row", { step, row: row.path }))),
    move: action(async (row, by) =>
      reload(await save("move_row", { step, row: row.path, by }), { open: Boolean(panel) }),
    ),
    remove: action(async (row) => {
      const place = shown.findIndex((one) => samePath(one.path, row.path));
      await save("remove_row", { step, row: row.path });
      await reload((shown.slice(place + 1).find((one) => one.depth <= row.depth) ?? shown[place - 1])?.path);
      toast(`The row ${row.dest} is removed. Ctrl+Z brings it back.`);
    }),
    fold: (row, closed) => {
      memory.folded[closed ? "add" : "delete"](idOf(row.path));
      draw();
    },
    showRecord,
  };
  memory.view = view;

  function edit(row) {
    mapping = saved;
    panel = row && inspector(row, view);
    if (row) memory.current = row.path ? idOf(row.path) : null;
    aside.hidden = !panel;
    fill(aside, panel?.root);
    draw();
    if (!panel) return focus();
    const wanted = !row.path && row.rule.from ? "Destination" : "Source";
    (
      panel.root.querySelector(`[aria-label=${wanted}]`) ?? panel.root.querySelector(".card-body :is(button, select)")
    ).focus();
  }

  async function showRecord(place) {
    if (place < 0 || place >= saved.sample.count) return;
    memory.record = place;
    const found = await readStep("step", { step, record: place }).catch(showError);
    if (!found) return;
    if (found.outline.version !== session.outline.version && !session.unsaved) return session.show();
    if (found.outline.version === session.outline.version) saved = found.mapping;
    if (!session.unsaved) {
      mapping = saved;
      draw();
    }
    panel?.refresh(saved.rows);
  }

  function focus(row) {
    if (row) memory.current = idOf(row.path);
    const target = [...body.children].find((one) => one.dataset.row === memory.current) ?? body.firstChild;
    for (const one of body.children) one.tabIndex = one === target ? 0 : -1;
    target?.focus();
  }

  function rowKeys(event) {
    const place = [...body.children].indexOf(event.target),
      row = shown[place];
    if (!row || event.ctrlKey || event.metaKey) return;
    const step = (by) => () => (event.altKey ? view.move(row, by) : shown[place + by] && focus(shown[place + by]));
    const act = {
      ArrowDown: step(1),
      ArrowUp: step(-1),
      Home: () => focus(shown[0]),
      End: () => focus(shown.at(-1)),
      ArrowLeft: () => {
        memory.current = idOf(row.path);
        view.fold(row, true);
      },
      ArrowRight: () => {
        memory.current = idOf(row.path);
        view.fold(row, false);
      },
      Enter: () => view.open(row),
      Delete: () => view.remove(row),
    }[event.key];
    if (act) {
      event.preventDefault();
      act();
    }
  }

  function draw() {
    const { rows, sample, problems, unused } = mapping,
      hadFocus = table.contains(document.activeElement);
    const doubtful = rows.filter(needsAttention).length,
      parents = new Set(rows.map((row) => idOf(row.parent)));
    memory.attention &&= doubtful > 0;
    shown = visibleRows(rows, memory);
    const state = { ...view, current: panel && memory.current, record: memory.record, count: sample.count };
    fill(
      body,
      shown.map((row) => rowElement(row, parents.has(idOf(row.path)), state)),
    );
    if (body.firstChild) body.firstChild.tabIndex = 0;
    table.hidden = !shown.length;
    fill(
      nothing,
      !shown.length &&
        (rows.length
          ? empty("search", "No row matches", "Change or clear the filter.")
          : empty(
              "table",
              "No rows yet",
              "A row says how one destination field gets its value.",
              el(
                "div",
                { class: "row" },
                button("Import rows", importing, "primary"),
                button("Add a row", () => view.addBelow()),
              ),
            )),
    );
    fill(
      above,
      problems.map((one) => notice(one)),
      sample.left_out && notice({ level: "info", message: `This record is left out: ${sample.left_out}` }),
    );
    const adding = (field) => () =>
      view.addBelow(null, { rule: { from: field.path }, dest: mapping.destination.name ? "" : field.name });
    fill(
      below,
      unused.length > 0 &&
        rows.length > 0 && [
          el("small", {}, "Not mapped"),
          unused.map((field) => button([icon("plus"), field.name], adding(field), "small", { title: field.example })),
        ],
    );
    attention.hidden = !doubtful;
    attention.ariaPressed = String(memory.attention);
    fill(attention, icon("alert"), `${doubtful} to look at`);
    fill(pager, sample.count ? `Record ${sample.place + 1} of ${sample.count}` : "No sample records");
    pager.title = sample.position;
    previous.disabled = sample.place <= 0;
    next.disabled = sample.place >= sample.count - 1;
    if (hadFocus) focus();
  }

  const importing = action(() => importRows(step, mapping.unused));
  const readAgain = action(async () => {
    await ask("close");
    await session.show();
  });
  const toolbar = el(
    "div",
    { class: "toolbar" },
    filter,
    attention,
    el("span", { class: "pager" }, previous, pager, next, iconButton("again", "Read the sample again", readAgain)),
    button(
      "Schemas",
      action(() => setSchema(step, mapping)),
      "small",
    ),
    button("Import rows", importing, "small"),
    button([icon("plus"), "Add row"], () => view.addBelow(), "small"),
  );
  draw();
  return {
    root: el("div", { class: "mapping" }, el("div", { class: "main" }, toolbar, scroller), aside),
    keys: {
      n: () => view.addBelow(),
      "/": () => filter.focus(),
      "[": () => showRecord(memory.record - 1),
      "]": () => showRecord(memory.record + 1),
    },
    shown() {
      scroller.scrollTop = memory.scroll;
      if (options.open && view.rowAt(options.row)) edit(view.rowAt(options.row));
      else if (options.row || document.activeElement === document.body) focus();
    },
  };
}
