"""Values into request bodies, and response bodies into values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from fieldwright.records import jsontext
from fieldwright.records.errors import RecordError
from fieldwright.records.values import DEEPEST, NOT_IN_XML, Record, as_text, show

if TYPE_CHECKING:
    from fieldwright.connectors.http.client import Reply

MEDIA_TYPES = {
    "json": "application/json",
    "graphql": "application/json",
    "xml": "application/xml",
    "form": "application/x-www-form-urlencoded",
    "html": "text/html",
    "text": "text/plain",
    "raw": "*/*",
}
_VARIABLE = re.compile(r"\$(\w+)\s*:")


def content_type(kind: str) -> str:
    return MEDIA_TYPES[kind] + ("; charset=utf-8" if kind in ("xml", "html", "text") else "")


def encoded(value: Any, kind: str) -> bytes:
    """Bytes go as they are, and so does text that is already in the form asked for."""
    if isinstance(value, bytes):
        return value
    if kind in ("json", "graphql"):
        return value.encode() if isinstance(value, str) and _is_json(value) else jsontext.dumps(value)
    if isinstance(value, dict) and kind == "form":
        return urlencode(list(form_fields(value))).encode()
    if isinstance(value, dict) and kind == "xml":
        return _xml(value)
    if isinstance(value, dict | list | tuple):
        wanted = "text or a record" if kind in ("form", "xml") else "text"
        raise RecordError(f"a {kind} body cannot be {show(value, 60)}", f"Set body to code that gives {wanted}.")
    return as_text(value).encode()


def graphql_request(value: Any, record: Record) -> Record:
    """A query alone takes the variables it declares from the record's fields."""
    if isinstance(value, str):
        return {
            "query": value,
            "variables": {name: record[name] for name in _VARIABLE.findall(value) if name in record},
        }
    if isinstance(value, dict) and "query" in value:
        return value
    raise RecordError("the body is no GraphQL request", "Set body to the query's text, or to {query, variables}.")


def form_fields(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """A list of plain values repeats its name. Anything deeper is named as PHP and Rails read it: `a[0][b]`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from form_fields(item, f"{name}[{key}]" if name else str(key))
    elif isinstance(value, list | tuple):
        for n, item in enumerate(value):
            yield from form_fields(item, f"{name}[{n}]" if isinstance(item, dict | list | tuple) else name)
    else:
        yield name, _text(value)


def decoded(reply: Reply, kind: str, xml_lists: Sequence[str] = ()) -> Any:
    """Null for an empty body. Raises `ValueError` with the cause."""
    if not reply.content or reply.content.isspace():
        return None
    if kind == "json":
        try:
            return reply.json()
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
    if kind != "xml":
        return reply.text
    return from_xml(reply.text if reply.response.charset_encoding else reply.content, xml_lists)


def from_xml(document: str | bytes, xml_lists: Sequence[str] = ()) -> Any:
    from xml.parsers.expat import ExpatError

    import xmltodict

    try:
        return xmltodict.parse(
            document.lstrip(), disable_entities=True, force_list=tuple(xml_lists), postprocessor=_shallow
        )
    except ExpatError as error:
        raise ValueError(str(error)) from None


def _shallow(path: list[Any], name: str, value: Any) -> tuple[str, Any]:
    if len(path) > DEEPEST:
        raise ValueError(f"it is nested more than {DEEPEST} deep")
    return name, value


def _is_json(text: str) -> bool:
    try:
        return isinstance(jsontext.loads(text), dict | list)
    except ValueError:
        return False


def _xml(value: Record) -> bytes:
    import xmltodict

    has_root = len(value) == 1 and isinstance(next(iter(value.values())), dict)
    try:
        document: str = xmltodict.unparse(_texts(value if has_root else {"record": value}))
    except ValueError as error:
        raise RecordError(f"the body cannot be XML: {error}", "Rename the field.") from None
    if found := NOT_IN_XML.search(document):
        raise RecordError(f"the body holds the character {found[0]!r}, which XML cannot hold", "Remove it.")
    return document.encode()


def _texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _texts(item) for name, item in value.items()}
    return [_texts(item) for item in value] if isinstance(value, list | tuple) else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        raise RecordError("the body holds bytes where text is needed", "Encode them with base64, or use files.")
    return as_text(value)
