"""YAML 1.2 as plain values, with the line of every entry."""

from __future__ import annotations

import re
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from fieldwright.records.errors import SetupError
from fieldwright.records.jsontext import exact_number
from fieldwright.records.values import DEEPEST, TOO_DEEP
from fieldwright.records.where import Finding, KeyPath, Mark, Where
from fieldwright.records.yamlnodes import NO_BREAK_SPACE, composed

MOST_ALIASED = 1_000_000  # values that aliases may add to a file; 100 characters of text count as one
LARGEST_SETTINGS = 5 << 20

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Narrower than YAML's own rules on purpose: 00420, +4722334455, 0x1F and 12E3 are codes, and stay text.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,999})")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]{1,3})?|-?[1-9][0-9]*[eE][-+][0-9]{1,3}")
# Text that needs no quotes for any reader; those of YAML 1.1 take `no` and `on` for booleans.
PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[^\W\d][\w.@/-]*( [\w.@/-]+)*")
_CURLY = re.compile("[“„‘][^“”„‘’]*[”“’]")
_RUNS_ON = "a key runs into its value", "Put a space after the colon. If the braces are text, put quotes around them."
_CUT = "a comma cuts a value in two", "Put quotes around the whole value. If it is a key, add its colon."
_OWN_TAG = re.compile(r"tag:yaml\.org,2002:\w+")


def scalar(text: str) -> Any:
    """What an unquoted YAML scalar means."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return exact_number(text) if _FRACTION.fullmatch(text) else text


def load_all(text: str, file: str, settings: bool = False) -> list[tuple[Any, Where]]:
    """Each document with its marks. Keys are the text typed. Raises `SetupError` for broken YAML or repeated keys."""
    builder = _Builder(file, settings)
    return [builder.document(node) for node in composed(text, file)]


def load(text: str, file: str) -> tuple[Any, Where]:
    """A file of settings. A tag such as `!include` asks for something that is not done, so it is a mistake."""
    if len(text) > LARGEST_SETTINGS:
        cause = f"this is larger than {LARGEST_SETTINGS >> 20} MB, which is the limit for a file of settings"
        raise SetupError.at(file, cause, "Keep records in a file of their own, and read it in a step.")
    documents = load_all(text, file, settings=True)
    if len(documents) > 1:
        raise SetupError.at(documents[1][1], "a second YAML document starts here", "Remove the `---` line.")
    return documents[0] if documents else (None, Where(file))


class _Builder:
    def __init__(self, file: str, settings: bool) -> None:
        self.file, self.settings = file, settings
        self.findings: list[Finding] = []
        self.sizes: dict[int, int] = {}
        self.aliased = 0

    def document(self, node: Node) -> tuple[Any, Where]:
        self.marks: dict[KeyPath, Mark] = {}
        self.size(node, 0)
        value = self.value(node, (), node)
        if self.findings:
            raise SetupError(dict.fromkeys(self.findings))
        return value, Where(self.file, (), self.marks)

    def at(self, node: Node) -> str:
        return f"{self.file}:{node.start_mark.line + 1}"

    def size(self, node: Node, depth: int) -> int:
        """With its aliases written out. Counting them first refuses a file that would explode before it does."""
        if depth > DEEPEST:
            raise SetupError.at(self.at(node), TOO_DEEP, "Flatten it, or remove an alias of itself.")
        if id(node) in self.sizes:
            self.aliased += self.sizes[id(node)]
            if self.aliased > MOST_ALIASED:
                cause = f"aliases repeat more than {MOST_ALIASED:,} values, which is the limit"
                raise SetupError.at(self.at(node), cause, "Write the values out, or export JSON.")
        elif isinstance(node, ScalarNode):
            self.sizes[id(node)] = 1 + len(node.value) // 100
        else:
            inner = node.value if isinstance(node, SequenceNode) else [item for _, item in node.value]
            self.sizes[id(node)] = 1 + sum(self.size(item, depth + 1) for item in inner)
        return self.sizes[id(node)]

    def value(self, node: Node, path: KeyPath, key: Node) -> Any:
        if len(path) > DEEPEST:
            raise SetupError.at(self.at(node), TOO_DEEP, "Flatten it.")
        if self.settings and isinstance(node, ScalarNode) and not node.style and _CURLY.fullmatch(node.value):
            remedy = "Use straight quotes. If the curly ones are meant, put straight ones around them."
            self.findings.append(Finding(self.at(node), "curly quotes would be part of this value", remedy))
        if self.settings and not _OWN_TAG.fullmatch(str(node.tag)):
            remedy = "Put quotes around text that starts with !. For an environment variable, write ${NAME}."
            self.findings.append(Finding(self.at(node), "YAML tags such as !include or !ENV are not supported", remedy))
        block = isinstance(node, ScalarNode) and node.style in ("|", ">")
        typed_key = _typed(key) if key is not node else None
        text = (
            node.value if self.settings and isinstance(node, ScalarNode) and _FRACTION.fullmatch(node.value) else None
        )
        self.marks[path] = Mark(key.start_mark.line + 1, node.start_mark.line + 1 + block, typed_key, text)
        if isinstance(node, MappingNode):
            return {name: self.value(item, (*path, name), k) for name, (k, item) in self.entries(node, 0).items()}
        if isinstance(node, SequenceNode):
            return [self.value(item, (*path, n), item) for n, item in enumerate(node.value)]
        return _typed(node)

    def entries(self, node: MappingNode, depth: int) -> dict[str, tuple[Node, Node]]:
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, item in node.value:
            if not isinstance(key, ScalarNode):
                self.findings.append(Finding(self.at(key), "a key must be plain text", "Put quotes around the value."))
            elif key.value == "<<" and not key.style:
                for base in item.value if isinstance(item, SequenceNode) else [item]:
                    if not isinstance(base, MappingNode) or depth > DEEPEST:
                        raise SetupError.at(self.at(key), "`<<` takes another mapping, such as `<<: *defaults`")
                    merged = self.entries(base, depth + 1) | merged
            elif key.value.startswith("\xa0") and not key.style:
                self.findings.append(
                    Finding(self.at(key), "this line is indented with no-break spaces", NO_BREAK_SPACE)
                )
            elif node.flow_style and (own or ":" in key.value) and _lacks_colon(item):
                slip = _RUNS_ON if ":" in key.value else _CUT  # the key is not shown, as it may be a password
                self.findings.append(Finding(self.at(key), *slip))
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                message = f"the key {key.value!r} is repeated; it first stands on line {first}"
                self.findings.append(Finding(self.at(key), message, "Remove or rename one of them."))
            else:
                own[key.value] = key, item
        return merged | own


def _lacks_colon(value: Node) -> bool:
    """As for the 5 in `{price: 1,5}`, which YAML takes for a key with no value."""
    at = value.start_mark
    return bool(at.index == value.end_mark.index and at.buffer[at.pointer - 1] != ":")


def _typed(node: Any) -> Any:
    if node.style == '"':  # JSON, which is YAML, escapes an emoji as two halves
        return node.value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return node.value if node.style or (str(node.tag).endswith(":str") and node.value) else scalar(node.value)
