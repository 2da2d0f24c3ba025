"""The requests that make part of an API a table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fieldwright.connectors.http.answer import Answer
from fieldwright.connectors.http.call import Call
from fieldwright.connectors.http.client import Client, Reply
from fieldwright.connectors.http.request import Request, RequestSettings
from fieldwright.connectors.http.settings import checking_code
from fieldwright.connectors.http.templates import Snippets
from fieldwright.expressions.python import Code, explained
from fieldwright.records.errors import Abort, RecordError, SetupError
from fieldwright.records.schema import ScalarType
from fieldwright.records.settings import Settings
from fieldwright.records.values import Record, is_blank, show
from fieldwright.records.where import Where

_METHODS = {"create": "POST", "update": "PATCH", "delete": "DELETE"}

Declared = Annotated[
    RequestSettings, BeforeValidator(lambda value: {"path": value} if isinstance(value, str) else value)
]


class ResourceSettings(Settings):
    """Each request is a path, or the request keys of an `http` step."""

    id: str = Field("id", description="The field that holds a record's id, which requests use as `{id}`.")
    find: Annotated[list[Declared], BeforeValidator(lambda value: value if isinstance(value, list) else [value])] = (
        Field(min_length=1, description="Searches by the `{record.x}` it names, or lists all. A list gives a choice.")
    )
    get: Declared | None = Field(None, description="Reads one record by `{id}`. By default a GET of the update's path.")
    create: Declared | None = Field(None, description="By default a POST. `record` holds the new fields.")
    update: Declared | None = Field(
        None, description="By default a PATCH, where `record` holds the changed fields. In a PUT it holds all."
    )
    delete: Declared | None = Field(None, description="By default a DELETE. `undo` and `prune` need it.")
    fields: dict[str, Literal[ScalarType, "json"]] = Field(
        {}, description="Types that values are converted to before they are compared and sent."
    )
    concurrency: int = Field(8, ge=1, le=256, description="How many searches run at a time. Writes go one by one.")
    linger: float = Field(20, ge=0, description="Seconds for which a write that got no answer may still be stored.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for name, method in _METHODS.items():
            if (request := getattr(self, name)) and request.method == "GET":
                request.method = method
        with checking_code():
            Endpoints(self, Where())
        return self


class Endpoint:
    def __init__(self, settings: RequestSettings, where: Where, snippets: Snippets, id_: str) -> None:
        before = len(snippets.codes)
        self.settings, self.where, self.id = settings, where, id_
        self.request = Request(settings, where, snippets, ("record", "id"))
        codes = snippets.codes[before:]
        self.names_id = any("id" in code.names for code in codes)
        self.by = {path[0] for code in codes for path in code.usage.paths("record") if path}
        self.takes_any = any(() in code.usage.paths("record") for code in codes) or (
            settings.has_body and settings.body is None
        )
        self.data_field = snippets.optional(settings.data_field, where / "data_field", ("record", "data", "response"))

    def call(self, client: Client, record: Record, id_: Any, repeatable: bool) -> Call:
        call: Call = _evaluated(self.request.call, client, (record, id_), repeatable)
        return call

    def records(self, record: Record, reply: Reply, body: Any) -> list[Record]:
        empty = body is None and reply.status == 200
        if self.data_field:
            body = _evaluated(self.data_field.run, record, body, Answer(reply, body))
        if empty and body is None:  # taken for "none", it would have the record created again
            remedy = "If this API answers so when it finds nothing, set data_field: data or []"
            raise RecordError("the API answered 200 with an empty body", remedy)
        records = body if isinstance(body, list) else [body] if body else []
        for one in records:
            if not isinstance(one, dict) or is_blank(one.get(self.id)):
                remedy = "Set data_field to where the records are, or the resource's id to their id field."
                raise RecordError(f"the API gave {show(one, 100)}, which has no {self.id!r}", remedy)
        return records


def _evaluated(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Abort:
        raise
    except Exception as error:
        raise explained(error) from None


class Endpoints:
    def __init__(self, settings: ResourceSettings, where: Where) -> None:
        def endpoint(declared: RequestSettings | None, name: str) -> Endpoint | None:
            return None if declared is None else Endpoint(declared, where / name, self.snippets, settings.id)

        self.settings, self.where = settings, where
        self.snippets = Snippets(Code)
        several = len(settings.find) > 1
        self.finds = [
            Endpoint(find, where / "find" / n if several else where / "find", self.snippets, settings.id)
            for n, find in enumerate(settings.find)
        ]
        self.create, self.update = endpoint(settings.create, "create"), endpoint(settings.update, "update")
        self.get, self.delete = endpoint(settings.get, "get"), endpoint(settings.delete, "delete")
        for one in (self.get, self.update, self.delete):
            if one and not one.names_id:
                raise SetupError.at(
                    one.where, f"{one.where.path[-1]} does not say which record it means", "Put {id} in its path."
                )
        if self.get is None and self.update and "id" in self.update.request.path.names:
            kept = {"path", "headers", "cookies", "response_type", "xml_lists", "timeout", "data_field"}
            reading = RequestSettings.model_construct(**{key: getattr(settings.update, key) for key in kept})
            self.get = endpoint(reading, "update")
