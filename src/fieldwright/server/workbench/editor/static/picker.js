// A searchable list that drills into nested and related fields, and also takes a name as it is typed.

import { button, el, fill, icon, latest, notice, waiting } from "./parts.js";

const SHOWN = 150;
let made = 0;

/**
 * `load(trail)` gives the options at that level: each a `name`, and perhaps `label`, `type`, `example`, `required`
 * and `opens`. `choose(option, trail)` gets one of them, or `{name, typed: true}`; `trail` has the options above it.
 * With `clear`, the value can be taken away again.
 */
export function picker({ label, value = "", placeholder = "Choose…", load, choose, clear, typed = "Use" }) {
  const text = el("span", { class: "clip grow" });
  const show = (chosen) => {
    text.textContent = chosen || placeholder;
    text.classList.toggle("muted", !chosen);
  };
  const open = (query) =>
    !holder.querySelector("[popover]") &&
    list(holder, opener, query, { label, load, take, typed, clears: clear && value });
  const take = (option, trail) => {
    value = option.none ? "" : [...trail, option].map((one) => one.name).join(".");
    show(value);
    if (option.none) clear();
    else choose(option, trail);
  };
  const onkeydown = (event) => {
    const letter = /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey;
    if (!letter && event.key !== "ArrowDown") return;
    event.preventDefault();
    open(letter ? event.key : "");
  };
  const opener = button([text, icon("down")], () => open(""), "picker", {
    "aria-label": label,
    "aria-haspopup": "listbox",
    onkeydown,
  });
  const holder = el("div", { class: "picking" }, opener);
  show(value);
  return holder;
}

function matching(options, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = options.filter((one) =>
    words.every((word) => `${one.name} ${one.label ?? ""}`.toLowerCase().includes(word)),
  );
  const rank = ({ name, label }) => {
    const own = [name, label ?? ""].map((text) => text.toLowerCase());
    const place = own.indexOf(query.toLowerCase());
    return place >= 0 ? place : own.some((text) => text.startsWith(words[0])) ? 2 : 3;
  };
  return words.length ? found.sort((one, other) => rank(one) - rank(other)) : found;
}

function place(box, opener) {
  const at = opener.getBoundingClientRect();
  const width = Math.min(Math.max(at.width, 500), innerWidth - 16);
  const below = innerHeight - at.bottom > 260 || at.top < 300;
  Object.assign(box.style, {
    width: `${width}px`,
    left: `${Math.max(8, Math.min(at.left, innerWidth - width - 8))}px`,
    top: below ? `${at.bottom + 4}px` : "auto",
    bottom: below ? "auto" : `${innerHeight - at.top + 4}px`,
    [below ? "maxHeight" : "height"]: `${Math.min(400, (below ? innerHeight - at.bottom : at.top) - 12)}px`,
  });
}

function list(holder, opener, query, { label, load, take, typed, clears }) {
  const id = `picker-${++made}`;
  const fetch = latest(async (names) => load(names));
  let trail = [],
    options = null,
    offered = [],
    active = 0,
    failure = null,
    loading;

  const search = el("input", {
    role: "combobox",
    "aria-label": `Search ${label}`,
    "aria-expanded": "true",
    "aria-controls": id,
    placeholder: "Search, or type a name",
    autocomplete: "off",
    spellcheck: "false",
    value: query,
    oninput: draw,
    onkeydown,
  });
  const crumbs = el("div", { class: "crumbs" });
  const items = el("div", { id, role: "listbox", "aria-label": `${label} options`, tabindex: -1 });
  const box = el(
    "div",
    { popover: "auto", class: "picker-list", ontoggle: (event) => event.newState === "closed" && box.remove() },
    search,
    crumbs,
    items,
  );

  function close() {
    box.remove();
    opener.focus();
  }

  function go(to) {
    if (options) search.value = "";
    [trail, options, failure] = [to, null, null];
    search.focus();
    draw();
    loading = fetch(to.map((one) => one.name))
      .then(
        (found) => (options = found),
        (error) => ([options, failure] = [[], error]),
      )
      .then(draw);
  }

  function pick(option) {
    close();
    take(option, trail);
  }

  function item(option, n) {
    if (option.typed)
      return el(
        "div",
        { role: "option", id: `${id}-${n}`, onclick: () => pick(option) },
        el("span", { class: "muted" }, typed),
        el("code", { class: "clip" }, option.name),
      );
    const drill = (event) => {
      event.stopPropagation();
      go([...trail, option]);
    };
    return el(
      "div",
      { role: "option", id: `${id}-${n}`, onclick: () => pick(option) },
      el("span", { class: "name clip" }, option.name),
      option.required && el("span", { class: "badge warn" }, "required"),
      el("span", { class: "muted clip grow" }, option.label || option.example || ""),
      el("small", { class: "clip" }, option.type ?? ""),
      option.opens &&
        button(icon("right"), drill, "quiet small icon-only", { tabindex: -1, "aria-label": `Open ${option.name}` }),
    );
  }

  function draw() {
    const name = search.value.trim(),
      found = matching(options ?? [], name);
    offered = found.slice(0, SHOWN);
    if (name && options && !found.some((one) => one.name === name)) offered.push({ name, typed: true });
    if (clears && options && !name && !trail.length) offered.push({ name: "", label: "Leave it empty", none: true });
    crumbs.hidden = !trail.length;
    fill(
      crumbs,
      [{ name: "All fields" }, ...trail].map((one, n) => [
        n > 0 && icon("right"),
        button(one.name, () => go(trail.slice(0, n)), "quiet small", { tabindex: -1 }),
      ]),
    );
    const note =
      found.length > SHOWN
        ? `${found.length - SHOWN} more: type to narrow them down.`
        : options && !offered.length && "Nothing to offer here. Type a name.";
    fill(
      items,
      !options && waiting("Loading…"),
      failure && notice(failure),
      offered.map(item),
      note && el("p", { class: "waiting" }, note),
    );
    activate(0);
  }

  function activate(n) {
    active = Math.max(0, Math.min(n, offered.length - 1));
    items.querySelectorAll("[role=option]").forEach((one, place) => (one.ariaSelected = String(place === active)));
    search.setAttribute("aria-activedescendant", `${id}-${active}`);
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }

  function onkeydown(event) {
    const option = offered[active],
      atEnd = search.selectionStart === search.value.length;
    const back = !search.value && trail.length && (() => go(trail.slice(0, -1)));
    const act = {
      ArrowDown: () => activate(active + 1),
      ArrowUp: () => activate(active - 1),
      ArrowRight: atEnd && option?.opens && (() => go([...trail, option])),
      ArrowLeft: back,
      Backspace: back,
      Enter: () => loading.then(() => box.isConnected && offered[active] && pick(offered[active])),
      Escape: close,
      Tab: close,
    }[event.key];
    event.stopPropagation();
    if (!act) return;
    if (event.key !== "Tab") event.preventDefault();
    act();
  }

  holder.append(box);
  place(box, opener);
  box.showPopover();
  go([]);
  search.setSelectionRange(query.length, query.length);
}
