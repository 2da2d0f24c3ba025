// Controls that offer what the pipeline's systems have, in place of a plain text field.

import { select } from "./inputs.js";
import { picker } from "./picker.js";
import { ask, session } from "./session.js";

const RESOURCES = ["resource", "target"];
const OF_THE_RESOURCE = ["field", "return", "target_field"];
const OF_THE_INPUT = ["source_path", "source_field", "by", "header", "key"];

export const pathOf = (option, trail) => option.path ?? [...trail, option].map((one) => one.name).join(".");

/** The context for a form that edits `config`, which may name a connector and a resource. */
export function offering(config, step) {
  function special(field, value, change) {
    const { name, label } = field;
    if (field.kind !== "text") return null;
    if (name === "connector") {
      const names = session.outline.connectors.map((one) => [one.label, one.label]);
      return select(label, [[undefined, field.required ? "Choose…" : "–"], ...names], value ?? undefined, change);
    }
    const connector = () => config.connector ?? session.outline.lookup_connector;
    const resource = () => config.resource ?? config.target;
    const offer = (load) =>
      picker({
        label,
        value,
        load,
        clear: !field.required && (() => change(undefined)),
        choose: (option, trail) => change(pathOf(option, trail)),
      });
    if (RESOURCES.includes(name)) return offer(() => (connector() ? ask("resources", { connector: connector() }) : []));
    if (OF_THE_INPUT.includes(name))
      return offer((trail) => ask("fields", { step, side: "source", parent: null, trail }));
    if (!OF_THE_RESOURCE.includes(name)) return null;
    return offer((trail) =>
      connector() && resource() ? ask("resource_fields", { connector: connector(), resource: resource(), trail }) : [],
    );
  }
  return { hints: session.forms.hints, special };
}
