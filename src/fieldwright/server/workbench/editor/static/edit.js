// The editor's page: reads the file, and shows one of its parts.

import { toast } from "/static/workbench.js";
import { mappingView, memoryOf } from "./mapping.js";
import { allParts, drawOutline, groupOf, showKeys, undo } from "./outline.js";
import { button, el, empty, fill, icon, iconButton, latest, notice, prose, samePath, tabs } from "./parts.js";
import { action, ask, mayLeave, save, session } from "./session.js";
import { outputView, settingsView } from "./settings.js";

const holder = document.getElementById("part"),
  banner = document.getElementById("banner");
const addressOf = (path) => `#${path.map(encodeURIComponent).join("/")}`;
let current = null,
  keys = {};

// A failure links to its place by names, which outlast edits to the file: `#?flow=&step=&field=`.
const linked = new URLSearchParams(location.hash.slice(1));
const linkedStep = ({ flows }) =>
  flows
    .find((flow) => flows.length === 1 || flow.name === linked.get("flow"))
    ?.steps.find((step) => step.label === linked.get("step"));

function linkedRow(rows = []) {
  const field = linked.get("field") ?? "",
    names = field.split(/[.[\]]/);
  let found = rows.find((row) => !row.depth && row.dest === field);
  for (const name of found ? [] : names)
    found =
      rows.find((row) => row.dest === name && (found ? samePath(row.parent ?? [], found.path) : !row.depth)) ?? found;
  return found ? { row: found.path, open: true } : {};
}

/** The file's outline, the part to show and, for a step, what the server makes of it. */
const read = latest(async (path, fresh) => {
  const outline = await ask("outline"),
    parts = allParts(outline);
  const part =
    fresh ??
    parts.find((one) => (path ? samePath(one.path, path) : addressOf(one.path) === location.hash)) ??
    (path ? null : linkedStep(outline)) ??
    parts.find((one) => one.type === "map") ??
    parts[0];
  if (!part || fresh || groupOf(part.path) !== "steps") return { outline, part };
  try {
    const found = await ask("step", { step: part.path, record: memoryOf(part.path).record });
    return { ...found, part: allParts(found.outline).find((one) => samePath(one.path, part.path)) };
  } catch (error) {
    return { outline, part, output: { error: [error.message, error.remedy].join("\n"), notes: [], count: 0 } };
  }
});

function tools(part) {
  const group = groupOf(part.path),
    step = part.path;
  const move = (by) => action(async () => session.show(await save("move_step", { step, by })));
  const remove = action(async () => {
    await save(
      ...{
        steps: ["remove_step", { step }],
        connectors: ["remove_connector", { name: part.label }],
        triggers: ["remove_trigger", { place: step[1] }],
      }[group],
    );
    await session.show([]);
    toast(`${part.label || part.type} is removed. Ctrl+Z brings it back.`);
  });
  return [
    group === "steps" && [iconButton("up", "Move step up", move(-1)), iconButton("down", "Move step down", move(1))],
    iconButton("trash", `Remove ${group.slice(0, -1)}`, remove),
  ].flat();
}

function draw({ part, mapping, output }, options) {
  const body = el("div", { class: "part-body" }),
    ownTools = el("span", { class: "nowrap" }, !part.isNew && tools(part));
  const page = (...cards) =>
    el(
      "div",
      { class: "scroller" },
      el(
        "div",
        { class: "stack page" },
        part.problems.map((one) => notice(one)),
        ...cards,
      ),
    );
  const showTab = (name) => {
    const view =
      name === "Rows"
        ? mappingView(part.path, mapping, options)
        : { root: page(settingsView(part), output && outputView(output)) };
    keys = view.keys ?? {};
    ownTools.hidden = name === "Rows";
    fill(body, view.root);
    view.shown?.();
  };
  const about = session.forms[groupOf(part.path)][part.type]?.about;
  const switchTab = async (name) =>
    session.unsaved ? (await mayLeave()) && session.show(undefined, { tab: name }) : showTab(name);
  const tab = mapping ? (options.tab ?? "Rows") : "Settings";
  const plan =
    mapping &&
    el("a", { class: "button primary small", href: `/plan${location.search}` }, "Review the plan", icon("arrow"));
  const sides = mapping?.source.name &&
    mapping.destination.name && [mapping.source.name, " → ", mapping.destination.name];
  fill(
    holder,
    el(
      "header",
      { class: "part-head" },
      el("h1", {}, part.label || part.type),
      part.label && part.label !== part.type && el("span", { class: "badge" }, part.type),
      mapping && tabs(["Rows", "Settings"], switchTab, tab),
      el("span", { class: "muted clip grow" }, sides || prose(about)),
      ownTools,
      plan,
    ),
    body,
  );
  showTab(tab);
  if (part.isNew) body.querySelector("input, select, textarea")?.focus();
}

function reasons({ message, remedy, findings = [] }) {
  const [first, ...more] = findings.length
    ? findings.flatMap((one) => [`${one.where}  ${one.message}`, one.remedy])
    : [message, remedy];
  return [first, ...more.filter(Boolean).map((text) => el("p", {}, prose(text)))];
}

session.show = async (path = current, options = {}) => {
  holder.ariaBusy = "true";
  try {
    const found = await read(path, options.fresh);
    if (!session.outline && linkedStep(found.outline)) options = linkedRow(found.mapping?.rows);
    session.outline = found.outline;
    if (found.part && !found.part.isNew) history.replaceState(null, "", addressOf((current = found.part.path)));
    fill(
      banner,
      found.outline.problems.map((one) => notice(one)),
    );
    drawOutline(found.part?.isNew ? null : current);
    if (found.part) draw(found, options);
    else fill(holder, empty("table", "No steps yet", "Add one on the left."));
  } catch (error) {
    fill(banner);
    fill(document.getElementById("outline"));
    fill(
      holder,
      empty(
        "alert",
        "This file cannot be edited here",
        ...reasons(error),
        button("Try again", () => session.show()),
      ),
    );
  }
  holder.ariaBusy = null;
};

document.addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey,
    typing = event.target.closest("form, input, textarea, select");
  if (document.querySelector("dialog") || event.defaultPrevented) return;
  let act;
  if (command && ["Enter", "s"].includes(event.key)) act = () => holder.querySelector("form")?.requestSubmit();
  else if (command) act = !typing && event.key === "z" && session.outline?.can_undo && undo;
  else if (!typing) act = event.key === "?" ? showKeys : keys[event.key];
  if (act) {
    event.preventDefault();
    act();
  }
});

// Someone who comes back from their text editor sees what they saved there.
addEventListener("focus", async () => {
  const seen = session.outline?.version,
    outline = await ask("outline").catch(() => null);
  const idle = !session.unsaved && !holder.ariaBusy && !document.querySelector("dialog");
  if (idle && outline && seen === session.outline?.version && outline.version !== seen) session.show();
});

ask("close").finally(() => session.show()); // a page that is loaded anew shows the systems as they are now
