// The pipeline file as this page last saw it, and the requests that read and change it.

import { request, showError } from "/static/workbench.js";
import { button, dialog, el, fill, notice } from "./parts.js";

export const session = {
  forms: await request("/new/forms"),
  outline: null,
  /** While a form has changes: the function that saves them, and says whether it did. */
  unsaved: null,
  /** Reads the file again, and shows the part at this path; by default the current one. */
  show: async (path, options) => {},
};

export async function ask(method, given = {}) {
  try {
    return await request(`/edit/${method}${location.search}`, given);
  } catch (error) {
    const reload = () => {
      session.unsaved = null;
      session.show();
    };
    if (error.status === 409)
      fill(
        document.getElementById("banner"),
        notice(
          { message: error.message, remedy: "Someone else, or another program, saved it." },
          button("Load it again", reload),
        ),
      );
    throw error;
  }
}

/** A request that is refused unless the file is still the one that this page shows. */
export const write = (method, given) => ask(method, { version: session.outline.version, ...given });
export const save = (change, given) => write("save", { change, arguments: given });

/** Whether it is fine to leave the current form. Asks, if that has changes. */
export async function mayLeave() {
  if (!session.unsaved) return true;
  const answer = await dialog("Save your changes?", (close) => ({
    body: el("p", {}, "They are not in the pipeline file yet."),
    foot: [
      button("Discard", () => close("discard")),
      button("Keep editing", () => close()),
      button("Save", () => close("save"), "primary", { autofocus: true }),
    ],
  }));
  if (answer === "discard") session.unsaved = null;
  return answer === "save" ? session.unsaved() : Boolean(answer);
}

let busy = Promise.resolve();

/** A handler for a button that changes the file. Such changes wait for one another, and a refusal is shown. */
export const action =
  (work) =>
  (...given) => {
    busy = busy
      .then(async () => (await mayLeave()) && work(...given))
      .catch((error) => error.status === 409 || showError(error));
    return busy;
  };

addEventListener("beforeunload", (event) => session.unsaved && event.preventDefault());
