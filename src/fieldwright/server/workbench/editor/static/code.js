// A field for code, with the names that it can use and examples beside it.

import { button, el, fill, tabs } from "./parts.js";

/** `hints` has `names` and `examples`. They stay in view if `open`, and otherwise show once the field has the focus. */
export function codeField({ label, language, value, change, hints, open }) {
  const area = el("textarea", {
    class: "mono",
    "aria-label": label,
    spellcheck: "false",
    autocapitalize: "off",
    placeholder: language,
  });
  const fit = () => (area.rows = Math.min(18, Math.max(open ? 3 : 1, area.value.split("\n").length)));
  area.value = value ?? "";
  fit();
  area.addEventListener("input", () => {
    fit();
    change(area.value.trim() ? area.value : undefined);
  });
  if (!hints) return area;

  const insert = (text) => {
    area.setRangeText(text, area.selectionStart, area.selectionEnd, "end");
    area.focus();
    area.dispatchEvent(new Event("input"));
  };
  const line = (first, second, text) =>
    button([first, second], () => insert(text), "quiet", { title: second.textContent });
  const lists = {
    Variables: () =>
      Object.entries(hints.names).map(([name, about]) =>
        line(el("code", {}, name), el("span", { class: "clip" }, about), name),
      ),
    Examples: () =>
      Object.entries(hints.examples).map(([name, code]) =>
        line(el("span", {}, name), el("code", { class: "clip" }, code), code),
      ),
  };
  const list = el("div", { class: "hint-list" }, lists.Variables());
  const panel = el(
    "details",
    { class: "hints", open },
    el("summary", {}, "Variables and examples"),
    tabs(Object.keys(lists), (name) => fill(list, lists[name]())),
    list,
  );
  panel.hidden = !open && !value;
  area.addEventListener("focus", () => (panel.hidden = false));
  return el("div", { class: "code" }, area, panel);
}
