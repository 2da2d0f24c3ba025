"""YAML text as a tree of nodes, or an error that names the slip in it."""

from __future__ import annotations

import re

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import Node
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from fieldwright.records.errors import SetupError
from fieldwright.records.values import DEEPEST, TOO_DEEP

NO_BREAK_SPACE = "A no-break space, as copied from a web page, is no space in YAML. Type plain spaces there."
_SLIPS = (
    (re.compile(r"^```", re.MULTILINE), "Remove the lines of backticks around it."),
    (re.compile(r"^(<{7} |={7}$|>{7} )", re.MULTILINE), "Resolve the merge conflict."),
    (re.compile(r"(^ *|[-:])\xa0", re.MULTILINE), NO_BREAK_SPACE),
    (re.compile(r"\t"), "Indent with spaces, not tabs, and put quotes around text that holds a tab."),
)
_USUAL = "Indent with spaces, and put quotes around text that holds ': ', ' #' or starts with a symbol."


class _Scanner(Scanner):
    def scan_to_next_token(self) -> None:
        """YAML allows a tab anywhere but in the indentation; the library takes one only between brackets."""
        super().scan_to_next_token()
        reader = self.reader
        while reader.peek() == "\t":
            end = 1
            while reader.peek(end) in " \t":
                end += 1
            if self.allow_simple_key and reader.peek(end) not in "#\r\n\0":
                return
            reader.forward(end)
            super().scan_to_next_token()

    def fetch_flow_collection_start(self, token_class: object, to_push: str) -> None:
        if self.flow_level > DEEPEST:  # the library slows down with the square of this
            raise RecursionError
        super().fetch_flow_collection_start(token_class, to_push)


def composed(text: str, file: str) -> list[Node]:
    """A node for each document. Raises `SetupError`."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _Scanner
    yaml.composer.warn_double_anchors = False  # YAML allows them
    try:
        return list(yaml.compose_all(text))
    except MarkedYAMLError as error:
        raise _explained(error, text, file) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        cause = f"YAML cannot hold the control character U+{error.character:04X}"
        raise SetupError.at(f"{file}:{line}", cause, "Remove it, or check the file's encoding.") from None
    except RecursionError:
        raise SetupError.at(file, TOO_DEEP) from None
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:  # as for `%YAML 1.3` and "\UFFFFFFFF"
        raise SetupError.at(file, f"this is not valid YAML: {' '.join(str(error).split())}") from None


def _explained(error: MarkedYAMLError, text: str, file: str) -> SetupError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    began = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
    near = "\n".join(text.split("\n")[max(line - 2, 0) : line])
    remedy = next((remedy for slip, remedy in _SLIPS if slip.search(near)), _USUAL)
    problem = str(error.problem)
    if problem.startswith(("found undefined alias", "found undefined tag")):  # the name may be a password
        problem = "a value starts with * or !, but names nothing that the file defines"
    elif problem.endswith("'{'") and error.problem_mark and text[: error.problem_mark.index].endswith("$"):
        remedy = 'Between braces or brackets, put quotes around the value: "${NAME}".'
    elif "escape" in problem:
        remedy = "Between double quotes a backslash is an escape. Use single quotes, as in 'C:\\exports'."
    return SetupError.at(f"{file}:{line}", f"this is not valid YAML: {problem}{began}", remedy)
