// The dialogs that import rows, and that set the schemas which a mapping is checked against.

import { toast } from "/static/workbench.js";
import { button, counted, dialog, el } from "./parts.js";
import { chooseSample } from "./sample.js";
import { session, write } from "./session.js";

export async function importRows(step, unused) {
  const previous = (close) => [
    el(
      "p",
      { class: "row" },
      unused.length
        ? ["Not mapped yet:", ...unused.map((field) => el("span", { class: "badge" }, field.name))]
        : "Every field that the previous step gives is mapped already.",
    ),
    el(
      "div",
      { class: "row" },
      button("Import these", () => close(""), "primary", { disabled: !unused.length, autofocus: unused.length > 0 }),
    ),
  ];
  const sample = await chooseSample(
    "Import rows",
    "Adds a row for each field that none reads yet, and that has a likely destination.",
    { "Previous step": previous },
  );
  if (sample === undefined) return;
  const { added, notes } = await write("import_rows", { step, sample: sample || null });
  await session.show();
  toast([`${counted(added, "row")} added.`, ...notes].join("\n"), added ? "good" : "info");
}

export async function setSchema(step, mapping) {
  const section = (side, title, neighbour, close) => {
    const { name, declared } = mapping[side];
    const way = (how, label) =>
      button(label, () => close({ side, how }), "", { disabled: how === "detect" && !declared });
    return el(
      "section",
      { class: "field", "aria-label": title },
      el("span", {}, title),
      el(
        "p",
        { class: "muted" },
        !name
          ? "Not known: names are typed, and not checked."
          : declared
            ? `Set in this step: ${name}.`
            : `Detected: ${name}.`,
      ),
      el(
        "div",
        { class: "row" },
        way("detect", `Detect from the ${neighbour} step`),
        way("sample", "Use a sample…"),
        way("rows", "Rebuild from the rows"),
      ),
    );
  };
  const chosen = await dialog(
    "Schemas",
    (close) => ({
      body: [
        el(
          "p",
          {},
          "Pickers offer the fields of these schemas. A row that no longer fits them is marked as schema drift.",
        ),
        section("source", "Source", "previous", close),
        section("destination", "Destination", "next", close),
      ],
      foot: button("Close", () => close(), "", { autofocus: true }),
    }),
    "broad",
  );
  if (chosen?.how === "sample")
    chosen.sample = await chooseSample(`Sample of the ${chosen.side}`, "Some records, or a JSON Schema.");
  if (!chosen || (chosen.how === "sample" && !chosen.sample)) return;
  await write("set_schema", { step, ...chosen });
  await session.show();
  toast(`The ${chosen.side} schema is set.`);
}
