// Small pieces of the page that the editor's modules share. All text goes in as text.

import { element as el } from "/static/workbench.js";

export { el };
const OWN_ICONS = ["key", "trash", "up", "down", "keyboard"];

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  use.setAttribute("href", `/static/${OWN_ICONS.includes(name) ? "editor/" : ""}icons.svg#${name}`);
  svg.append(use);
  return svg;
}

export const button = (label, onclick, look = "", more = {}) =>
  el("button", { type: "button", class: look, onclick, ...more }, label);

export const iconButton = (name, label, onclick, more = {}) =>
  button(icon(name), onclick, "quiet small icon-only", { "aria-label": label, title: label, ...more });

export const fill = (parent, ...children) => parent.replaceChildren(...children.flat(2).filter(Boolean));
export const spacer = () => el("span", { class: "grow" });
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const samePath = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const waiting = (text) => el("p", { class: "waiting", role: "status" }, el("span", { class: "spinner" }), text);

/** A declaration's help, with what it has in backticks as code. */
export const prose = (text = "") => text.split("`").map((part, n) => (n % 2 ? el("code", {}, part) : part));

export const empty = (symbol, title, text, ...more) =>
  el("div", { class: "empty" }, icon(symbol), el("h2", {}, title), el("p", {}, text), ...more);

/** A problem or a refused request: its `message`, `remedy` and perhaps `level` and `line`. */
export function notice({ message, remedy, level = "bad", line }, ...more) {
  const text = el("div", { class: "grow" }, line ? `Line ${line}: ` : "", message);
  if (remedy) text.append(el("div", { class: "muted" }, prose(remedy)));
  return el("div", { class: `notice problem ${level}`, role: level === "bad" && "alert" }, text, ...more);
}

/** A sample's value, so that text is told from a number, from empty text and from null. */
export function cell(value) {
  if (!value) return el("span", { class: "value absent" }, "–");
  if (value.text === "") return el("span", { class: "value null" }, "empty");
  return el("span", { class: `value ${value.kind}`, title: `${value.kind}: ${value.text}` }, value.text);
}

export function recordTable({ columns, rows }) {
  const head = el(
    "tr",
    {},
    columns.map((name) => el("th", {}, name === "___action" ? "would be" : name)),
  );
  const body = rows.map((row) =>
    el(
      "tr",
      {},
      row.map((value) => el("td", {}, cell(value))),
    ),
  );
  const table = el("table", {}, el("thead", {}, head), el("tbody", {}, body));
  return el("div", { class: "records", tabindex: 0, role: "region", "aria-label": "Sample records" }, table);
}

/** Buttons of which one is chosen. `choose` gets its label. */
export function tabs(labels, choose, chosen = labels[0]) {
  const mark = (label) => buttons.forEach((one, n) => (one.ariaSelected = String(labels[n] === label)));
  const pick = async (label) => (await choose(label)) === false || mark(label);
  const buttons = labels.map((label) => button(label, () => pick(label), "", { role: "tab" }));
  mark(chosen);
  return el("div", { class: "tabs", role: "tablist" }, buttons);
}

/** Opens a dialog. `build` gets the function that closes it, and gives `{body, foot}`. Resolves with the answer. */
export function dialog(title, build, look = "") {
  return new Promise((resolve) => {
    const made = el("dialog", { class: look, "aria-label": title, onclose: () => close() });
    const close = (answer) => {
      made.close();
      made.remove();
      resolve(answer);
    };
    const { body, foot } = build(close);
    const cross = iconButton("close", "Close", () => close(), { tabindex: -1 });
    const head = el("div", { class: "card-head" }, el("h2", { class: "grow" }, title), cross);
    fill(made, head, el("div", { class: "card-body stack" }, body), foot && el("div", { class: "card-foot" }, foot));
    document.body.append(made);
    made.showModal();
    (made.querySelector("[autofocus]") ?? made.querySelector(".card-body button"))?.focus();
  });
}

/** Wraps a request of which only the latest answer counts. An overtaken call never settles. */
export function latest(work) {
  let turn = 0;
  return (...given) => {
    const own = ++turn;
    return new Promise((resolve, reject) =>
      work(...given).then(
        (answer) => own === turn && resolve(answer),
        (error) => own === turn && reject(error),
      ),
    );
  };
}
