// The pages about runs: local times, filters and pages that load in place, live progress, and keys.

import { request, showError } from "/static/workbench.js";

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY = { day: "numeric", month: "short" };
const FORMS = {
  full: { ...DAY, year: "numeric", ...CLOCK, second: "2-digit" },
  hour: { ...DAY, ...CLOCK },
  day: { ...DAY, timeZone: "UTC" },
  clock: { ...CLOCK, second: "2-digit" },
};
const formats = Object.fromEntries(Object.entries(FORMS).map(([name, form]) => [name, new Intl.DateTimeFormat("en-GB", form)]));
const relative = new Intl.RelativeTimeFormat("en-GB");

function ago(moment) {
  const seconds = (Date.now() - moment) / 1000;
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, length]) => seconds >= length) ?? [];
  return unit ? relative.format(-Math.floor(seconds / length), unit) : "just now";
}

function localise() {
  for (const time of document.querySelectorAll("[data-form]")) {
    const moment = new Date(time.getAttribute("datetime"));
    time.textContent = time.dataset.form === "ago" ? ago(moment) : formats[time.dataset.form].format(moment);
  }
}

/** Replaces what `selector` matches by its like from the page at `url`. False if that page has none. */
async function renew(url, selector, signal) {
  const page = new DOMParser().parseFromString(await request(url, undefined, { signal }), "text/html");
  const parts = [...page.querySelectorAll(selector)];
  for (const part of parts) document.getElementById(part.id)?.replaceWith(part);
  localise();
  return parts.length > 0;
}

// A plan runs with the choices that it was made with, so it must not seem to take others.
for (const button of document.querySelectorAll("[data-as-chosen]")) {
  const choices = () => String(new URLSearchParams(new FormData(button.form)));
  const planned = choices();
  button.form.addEventListener("input", () => (button.disabled = choices() !== planned));
}

let swapping;

async function swap(url) {
  swapping?.abort();
  swapping = new AbortController();
  const [part, focused] = [document.querySelector("[data-part]"), document.activeElement.id];
  part.ariaBusy = "true";
  try {
    if (!(await renew(url, "[data-part]", swapping.signal))) return location.assign(url);
    history.replaceState(null, "", url);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    const card = document.querySelector("[data-part]").closest(".card");
    if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  } catch (error) {
    if (error.name === "AbortError") return;
    part.ariaBusy = null;
    showError(error);
  }
}

let typing;

function filter(event) {
  const form = event.target.closest("[data-filter]");
  if (!form) return;
  event.preventDefault();
  const chosen = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  clearTimeout(typing);
  // `form.action` would be the field of that name.
  typing = setTimeout(swap, event.target.type === "search" ? 150 : 0, `${form.getAttribute("action")}?${chosen}`);
}

document.addEventListener("input", filter);
document.addEventListener("submit", filter);

document.addEventListener("click", (event) => {
  event.target.closest(".menu a")?.closest(".menu").hidePopover();
  const link = event.target.closest("a[data-swap][href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  swap(link.href);
});

document.addEventListener("keydown", (event) => {
  const altGraph = event.getModifierState("AltGraph"); // many keyboards need it for brackets
  if (event.metaKey || (event.ctrlKey && !altGraph) || event.target.closest("input, textarea, select, dialog")) return;
  const step = { j: 1, k: -1 }[event.key];
  const rows = [...document.querySelectorAll("[data-row]")];
  const keyed = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key);
  if (step) rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
  else if (keyed?.select) keyed.focus(), keyed.select();
  else if (keyed) keyed.click();
  else return;
  event.preventDefault();
});

async function follow(pause) {
  try {
    if (!(await renew(location.href, "[data-live]"))) return location.reload();
    setTimeout(follow, pause, Math.min(pause * 1.3, 1000));
  } catch (error) {
    if (error.status) return location.reload();
    showError(error);
    setTimeout(follow, 15000, 1000);
  }
}

localise();
setInterval(localise, 30000);
if (document.querySelector("[data-live]")) setTimeout(follow, 100, 150);
