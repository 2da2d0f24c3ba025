// A value of any type, as one line of text: 12 is a number, "12" and 00420 are text, and lists are JSON.

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;
const TOKENS = /"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?/g;

export const isNumber = (value) => typeof value === "number" || value?.$number !== undefined;
export const isRecord = (value) =>
  value !== null && typeof value === "object" && !Array.isArray(value) && !isNumber(value);

// The server takes {$number: digits} for a number that a browser would round.
const exact = (digits) => (/^-?\d{1,15}$/.test(digits) ? digits : `{"$number": "${digits}"}`);

export function parsed(text) {
  if (text === "") return undefined;
  if (!NUMBER.test(text) && !/^(true|false|null)$|^["[{]/.test(text)) return text;
  try {
    return JSON.parse(text.replace(TOKENS, (token) => (token[0] === '"' ? token : exact(token))));
  } catch {
    return text;
  }
}

function json(value) {
  if (Array.isArray(value)) return `[${value.map(json).join(", ")}]`;
  if (!isRecord(value)) return value?.$number ?? JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([name, inner]) => `${json(name)}: ${json(inner)}`)
    .join(", ")}}`;
}

export function spelled(value) {
  if (value === undefined) return "";
  return typeof value === "string" && parsed(value) === value && !/[\r\n]/.test(value) ? value : json(value);
}

export function kindOf(value) {
  if (value === undefined || value === null) return value === null ? "null" : "";
  if (isNumber(value)) return "number";
  return Array.isArray(value) ? "list" : { string: "text", boolean: "boolean", object: "object" }[typeof value];
}
