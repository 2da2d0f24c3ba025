"""A declared request, and the call that it makes for one record."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from fieldwright.connectors.http import bodies
from fieldwright.connectors.http.call import Call
from fieldwright.connectors.http.client import Client
from fieldwright.connectors.http.paging import PagingSettings
from fieldwright.connectors.http.templates import Snippets, Template, Value
from fieldwright.records import jsontext
from fieldwright.records.errors import RecordError
from fieldwright.records.settings import Names, Python, Settings
from fieldwright.records.values import as_text, without_bookkeeping
from fieldwright.records.where import Where

_WITH_BODY = ("POST", "PUT", "PATCH")
_NOT_PYTHON = re.compile(r"\s*(<|(query|mutation)\b|\{\s*\w+\s*\{)")
_KINDS = {media: kind for kind, media in reversed(bodies.MEDIA_TYPES.items())}

_Upper = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
MediaType = BeforeValidator(lambda value: _KINDS.get(value, value) if isinstance(value, str) else value)
Method = Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"], _Upper]


def _code(body: Any) -> Any:
    if isinstance(body, dict | list):
        raise ValueError("""this is Python, so put it in quotes or in a | block: body: '{"name": record.name}'""")
    if isinstance(body, str) and _NOT_PYTHON.match(body):
        try:
            ast.parse(body)
        except SyntaxError:
            raise ValueError('this is Python, so put a GraphQL query or XML between """ and """') from None
    return body


class RequestSettings(Settings):
    path: Value = Field("", description="Below the connector's URL. `{record.x}` placeholders are percent-encoded.")
    method: Method = Field("GET", description="The HTTP method. GraphQL defaults to POST.")
    query: dict[str, Value | list[Value]] = Field({}, description="Query parameters. A list repeats its name.")
    headers: dict[str, Value] = Field({}, description="Headers, over those of the connector.")
    cookies: dict[str, Value] = Field({}, description="Cookies, over those that the server has set.")
    body: Annotated[Python | None, BeforeValidator(_code)] = Field(
        None, description="Python. By default the record, for POST, PUT and PATCH."
    )
    send_body: bool = Field(True, description="False sends no body, whatever the method.")
    request_type: Annotated[Literal["json", "xml", "form", "graphql", "html", "text"], MediaType] = Field(
        "json", description="How the body is sent."
    )
    response_type: Annotated[Literal["json", "xml", "raw", "html", "text"], MediaType] = Field(
        "json", description="How the answer is read. `raw` saves it as a file."
    )
    xml_lists: Names = Field([], description="XML elements that read as a list even when there is only one.")
    timeout: float = Field(10, gt=0, le=86400, description="Seconds for which the server may stay silent.")
    data_field: Python | None = Field(None, description="Python that picks the records from `data`.")
    paginate: PagingSettings | None = Field(None, description="How to get from one page to the next.")

    @field_validator("path")
    @classmethod
    def _no_method(cls, path: Any) -> Any:
        if isinstance(path, str) and (found := re.fullmatch(r"([A-Z]{3,7}) +(/.*)", path)):
            raise ValueError(f'the method has a key of its own: {{method: {found[1]}, path: "{found[2]}"}}')
        return path

    @model_validator(mode="after")
    def _graphql_posts(self) -> Self:
        if self.request_type == "graphql" and self.response_type != "json":
            raise ValueError("a GraphQL answer is JSON, and may hold errors. Leave response_type out")
        if self.request_type == "graphql" and "method" not in self.model_fields_set:
            self.method = "POST"
        return self

    @property
    def has_body(self) -> bool:
        return self.send_body and (self.body is not None or self.method in _WITH_BODY)


class Request:
    """`params` are the names that its code gets, `record` first."""

    def __init__(self, settings: RequestSettings, where: Where, snippets: Snippets, params: Sequence[str]) -> None:
        def templates(key: str) -> dict[str, Template]:
            declared = getattr(settings, key).items()
            return {name: Template(value, where / key / name, snippets, params) for name, value in declared}

        self.settings = settings
        self.path = Template(settings.path, where / "path", snippets, params)
        self.headers, self.cookies = templates("headers"), templates("cookies")
        self.query = [
            (name, Template(value, where / "query" / name, snippets, params))
            for name, values in settings.query.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        self.body = snippets.optional(settings.body, where / "body", params)

    def target(self, arguments: tuple[Any, ...]) -> tuple[str, list[tuple[str, Any]]]:
        """The path, and the parameters that depend on the record."""
        query = [(name, template.value(*arguments)) for name, template in self.query if "record" in template.names]
        return self.path.path(*arguments), query

    def call(self, client: Client, arguments: tuple[Any, ...], repeatable: bool, encode: bool = True) -> Call:
        settings, kind = self.settings, self.settings.request_type
        query = [(name, template.value(*arguments)) for name, template in self.query]
        value = None
        if settings.has_body:
            value = without_bookkeeping(self.body.run(*arguments) if self.body else arguments[0])
            if value is None and (settings.body or "").strip():
                remedy = "End it with the value to send. To send no body, set send_body: false."
                raise RecordError("the body's code gave nothing", remedy, final=True)
            if self.body and "record" not in self.body.names:  # as a login's
                client.spotter.look_into(value)
            if kind == "graphql":
                value = bodies.graphql_request(value, without_bookkeeping(arguments[0]))
                if settings.method == "GET":
                    query, value = query + list(value.items()), None
        headers = _texts(self.headers, arguments)
        named = {name.lower() for name in (*headers, *client.headers)}
        if "accept" not in named:
            headers["Accept"] = bodies.MEDIA_TYPES[settings.response_type] + _ANYTHING_ELSE[settings.response_type]
        # The connector's own type, such as application/vnd.api+json, is for its JSON.
        if value is not None and "content-type" not in (named if kind == "json" else map(str.lower, headers)):
            headers["Content-Type"] = bodies.content_type(kind)
        query = [(name, _text(item) if isinstance(item, dict) else item) for name, item in query]
        if query:
            client.spotter.look({name: item for name, item in query if isinstance(item, str)})
        url = client.address(self.path.path(*arguments), query)
        content = bodies.encoded(value, kind) if encode and value is not None else None
        cookies = _texts(self.cookies, arguments)
        return Call(settings.method, url, headers, cookies, settings.timeout, repeatable, kind, value, content)


_ANYTHING_ELSE = {"json": "", "raw": "", "xml": ", text/xml", "html": ", */*;q=0.1", "text": ", */*;q=0.1"}


def _texts(templates: dict[str, Template], arguments: tuple[Any, ...]) -> dict[str, str]:
    values = ((name, template.value(*arguments)) for name, template in templates.items())
    return {name: _text(value) for name, value in values if value is not None}


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        raise RecordError("a header or cookie cannot hold bytes", "Turn them into text with .decode().")
    return jsontext.dumps(without_bookkeeping(value)).decode() if isinstance(value, dict | list) else as_text(value)
