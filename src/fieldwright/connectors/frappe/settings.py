"""The settings of a `frappe` connector."""

from __future__ import annotations

from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from fieldwright.connectors.http.settings import ClientSettings
from fieldwright.connectors.sql.address import Address
from fieldwright.records.locales import find_zone


class FrappeSettings(ClientSettings):
    """A Frappe 15 site, such as ERPNext. A resource is a DocType."""

    api_key: SecretStr = Field(min_length=1, description="The API key of the user.")
    api_secret: SecretStr = Field(min_length=1, description="The secret that belongs to the key.")
    database_url: SecretStr | None = Field(
        None, description="The site's database, as `mariadb://user:password@host/name`. Only to skip business logic."
    )
    timezone: str | None = Field(
        None, description="The time zone in the site's System Settings. By default it is read off the login page."
    )
    timeout: float = Field(300, gt=0, description="Seconds to wait for an answer.")
    write_size: int = Field(100, gt=0, le=200, description="Most documents in one write. Frappe takes 200 at most.")
    linger: float = Field(
        30, ge=0, description="Seconds for which the site may go on with a write after its answer was lost."
    )

    @field_validator("url")
    @classmethod
    def _site(cls, url: str) -> str:
        if (first := urlsplit(url).path.strip("/").partition("/")[0]) in ("app", "api", "desk"):
            raise ValueError(f"give the address of the site alone, without /{first} and what follows")
        return url

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        if name and find_zone(name).utcoffset(None) and "/" not in name:
            raise ValueError("give the zone's name, such as Europe/Oslo, and not an offset")
        return str(find_zone(name)) if name else None

    @field_validator("database_url")
    @classmethod
    def _mariadb(cls, url: SecretStr | None) -> SecretStr | None:
        if url and Address.parse(url.get_secret_value()).dialect != "mariadb":
            raise ValueError(
                "only a site on MariaDB can be written to directly. Write mariadb://user:password@host/name"
            )
        return url or None
