// What every page's script shares: requests that carry the CSRF token, elements made from text, and notices.

const csrf = document.querySelector("meta[name=csrf-token]").content;

/** A refused request: `message`, `remedy`, `findings`, `status`, and the whole answer as `body`. */
export class Refusal extends Error {
  constructor(status, body) {
    super(body.error ?? body.detail ?? `the server answered ${status}`);
    Object.assign(this, { status, body, remedy: body.remedy ?? "", findings: body.findings ?? [] });
  }
}

/** GETs `url`, or POSTs `body` (FormData as it is, anything else as JSON). Gives JSON or text, or throws a Refusal. */
export async function request(url, body, options = {}) {
  const headers = { Accept: "application/json", "X-CSRF-Token": csrf };
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const method = body === undefined ? "GET" : "POST";
  const response = await fetch(url, { method, headers, body, ...options }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Refusal(0, { error: "the server does not answer", remedy: "Is fieldwright serve still running?" });
  });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const answer = await (isJson ? response.json() : response.text());
  if (response.status === 401) throw new Refusal(401, { error: "you are signed out", remedy: "Load the page again." });
  if (!response.ok) throw new Refusal(response.status, isJson ? answer : {});
  return answer;
}

/** An element. Children that are strings become text; `onclick` and the like take functions. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.flat().filter((child) => child != null && child !== false));
  return made;
}

/** A passing notice. `tone` is good, warn, bad or info. */
export function toast(text, tone = "good") {
  const notice = element("div", { class: `notice sentence ${tone}`, onclick: () => notice.remove() }, text);
  document.querySelector(".toasts").append(notice);
  setTimeout(() => notice.remove(), tone === "bad" ? 15000 : 4000);
}

export function showError(error) {
  const findings = (error.findings ?? []).map((finding) => `${finding.where}  ${finding.message}`);
  toast([error.message, error.remedy, ...findings].filter(Boolean).join("\n"), "bad");
}

// A form or button with data-post is sent from here. The answer's `location` is the next page.
async function post(button, url, body) {
  if (button?.ariaBusy) return;
  if (button) button.ariaBusy = "true";
  try {
    location.assign((await request(url, body)).location);
  } catch (error) {
    button?.closest("dialog")?.close();
    showError(error);
    if (button) button.ariaBusy = null;
  }
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  const kept = root.dataset.theme === system ? "" : root.dataset.theme;
  document.cookie = `fieldwright_theme=${kept}; path=/; max-age=31536000; samesite=lax`;
}

document.addEventListener("submit", (event) => {
  const url = event.submitter?.dataset.post ?? event.target.dataset.post;
  if (!url) return;
  event.preventDefault();
  post(event.submitter, url, new FormData(event.target, event.submitter));
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[type=button]");
  if (!button) return;
  if (button.dataset.post) post(button, button.dataset.post, new FormData());
  if (button.dataset.open) document.getElementById(button.dataset.open).showModal();
  if ("close" in button.dataset) button.closest("dialog").close();
  if ("switchTheme" in button.dataset) switchTheme();
});

document.querySelector("[data-environment]")?.addEventListener("change", ({ target }) => {
  const page = new URL(document.querySelector(".top [aria-current]")?.href ?? location.href);
  page.searchParams.set("env", target.value);
  location.assign(page);
});
