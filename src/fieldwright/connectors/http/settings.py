"""What every web connector can be told about its connection."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from fieldwright.records.errors import SetupError
from fieldwright.records.rates import Rate
from fieldwright.records.settings import Settings
from fieldwright.records.values import as_text


def _address(url: str) -> str:
    url = url.strip()
    url = url if "://" in url else f"https://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc
    except ValueError:
        valid = False
    if not valid:  # the text is left out, as it may hold a password
        raise ValueError("this is not a web address. Write it like https://api.example.com/v1")
    return url


def _proxy(url: SecretStr | None) -> SecretStr | None:
    text = url.get_secret_value() if url else ""
    return SecretStr(_address(text if "://" in text else f"http://{text}")) if text else None


@contextmanager
def checking_code() -> Iterator[None]:
    """Turns a mistake in code into one of its setting, which `check` reports without building the connector."""
    try:
        yield
    except SetupError as error:
        raise ValueError(" ".join(f"{one.message}. {one.remedy}".strip() for one in error.findings)) from None


Address = Annotated[str, AfterValidator(_address)]
Text = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, bool) else value)]


class ClientSettings(Settings):
    url: Address = Field(description="The root URL. Without a scheme it is https.")
    proxy: Annotated[SecretStr | None, AfterValidator(_proxy)] = Field(
        None, description="A proxy's URL. By default HTTP_PROXY, HTTPS_PROXY and NO_PROXY apply."
    )
    headers: dict[str, Text] = Field({}, description="Headers for every request to the root URL's origin.")
    rate_limit: Rate | None = Field(None, description="Most requests a second, or a rate like `100/minute`.")
    verify: bool = Field(True, description="Whether the server's TLS certificate is checked.")
    ca_file: str | None = Field(None, description="A PEM file of the certificate authorities to trust.")
    client_certificate: str | None = Field(None, description="A PEM file with a certificate and key, for mutual TLS.")
    max_response_mb: float = Field(200, gt=0, description="The largest response that is read into memory.")
    max_download_mb: float = Field(20_000, gt=0, description="The largest response that is saved as a file.")

    @property
    def identity(self) -> str:
        """The root URL without credentials or query."""
        parts = urlsplit(self.url)
        host = parts.netloc.rpartition("@")[2].lower().removesuffix(":443" if parts.scheme == "https" else ":80")
        return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
