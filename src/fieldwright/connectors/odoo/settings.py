"""The settings of an `odoo` connector."""

from __future__ import annotations

from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from fieldwright.connectors.http.settings import ClientSettings


class OdooSettings(ClientSettings):
    """An Odoo database, from version 14."""

    database: str = Field(min_length=1, description="The name of the database.")
    api_key: SecretStr | None = Field(None, description="An API key of the user.")
    password: SecretStr | None = Field(None, description="The user's password, in place of `api_key`.")
    username: str | None = Field(None, description="The user's login. Needed with `password`, and before Odoo 19.")
    company: str | None = Field(None, description="The name or id of the one company to work in.")
    context: dict[str, Any] = Field(
        default_factory=dict, description="Sent with every call, such as `lang` or `tracking_disable`."
    )
    timeout: float = Field(300, gt=0, description="Seconds to wait for an answer.")
    write_size: int = Field(500, gt=0, description="Most records in one write. Slow writes are made smaller.")
    linger: float = Field(
        10, ge=0, description="Seconds to wait for a write whose answer was lost, before looking whether it was stored."
    )

    @field_validator("url")
    @classmethod
    def _root(cls, url: str) -> str:
        if urlsplit(url).path.split("/")[1:2] == ["web"]:
            raise ValueError("this is the address of a page in Odoo. Leave out /web and all that follows")
        return url

    @field_validator("context")
    @classmethod
    def _typed_context(cls, context: dict[str, Any]) -> dict[str, Any]:
        # `${NAME}` gives text, and to Odoo the text "false" is true.
        words = {"true": True, "false": False}
        typed = {key: words.get(v.lower(), v) if isinstance(v, str) else v for key, v in context.items()}
        if (companies := typed.get("allowed_company_ids")) is not None:
            if not isinstance(companies, list) or not all(str(id_).isdecimal() for id_ in companies):
                raise ValueError("allowed_company_ids should be a list of company ids")
            typed["allowed_company_ids"] = [int(id_) for id_ in companies]
        return typed

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if bool(self.api_key) == bool(self.password):
            raise ValueError("set either api_key or password")
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.company and "allowed_company_ids" in self.context:
            raise ValueError("set either company or allowed_company_ids in context")
        return self
