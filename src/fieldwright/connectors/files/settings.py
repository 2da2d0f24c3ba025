"""The settings that file connectors share."""

from __future__ import annotations

import codecs
import re
from typing import Annotated, Literal

from pydantic import Field, SecretStr, field_validator

from fieldwright.records.settings import Settings

FORMATS = {  # each type of connector, with the extensions of its files
    "csv": (".csv", ".tsv", ".txt"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "xml": (".xml",),
    "yaml": (".yaml", ".yml"),
}

Trim = Annotated[bool, Field(description="Strip the white space around each value that is read.")]

Totals = Annotated[
    Literal["fail", "skip", "read"],
    Field(description="What to do with a row that holds totals or a footnote: set it aside, leave it out, or read it."),
]


class FileSettings(Settings):
    path: str = Field(".", description="The folder with the files. With `url`, a folder below that one.")
    url: str | None = Field(
        None, description="A folder on a server: `sftp://user@host/folder` or `s3://bucket/folder`."
    )
    username: str | None = Field(None, description="The SFTP user, or the S3 access key's id.")
    password: SecretStr | None = Field(
        None, description="The SFTP password, the passphrase of `key_file`, or the S3 secret key."
    )
    key_file: str | None = Field(None, description="SFTP: the file with the private key to log in with.")
    host_key: str | None = Field(
        None, description="SFTP: the server's public key (`ssh-ed25519 AAAA...`) or its fingerprint (`SHA256:...`)."
    )
    known_hosts: str = Field(
        "~/.ssh/known_hosts", description="SFTP: the file that lists the server's key, when `host_key` is not set."
    )
    endpoint: str | None = Field(None, description="S3: the address of a service other than Amazon's.")

    @field_validator("path")
    @classmethod
    def _no_address(cls, path: str) -> str:
        if re.match(r"\w{2,}://", path):
            raise ValueError("it names a folder, not an address; for sftp:// or s3://, set `url`")
        return path

    @field_validator("url")
    @classmethod
    def _supported(cls, url: str | None) -> str | None:
        if url and not url.startswith(("sftp://", "s3://")):
            raise ValueError("it must start with sftp:// or s3://; for a folder on this machine, set `path`")
        if url and ("#" in url or "?" in url or not re.match(r"\w+://([^/]*@)?(\[.+\]|[^/:@]+)(:\d{1,5})?(/|$)", url)):
            raise ValueError("it must look like sftp://user@host:22/folder; give a password as `password`")
        return url


class TextSettings(FileSettings):
    encoding: str = Field(
        "utf-8-sig",
        description="Such as `cp1252` or `utf-16`. Unset, UTF-8 is read with or without a byte-order mark, "
        "and written without.",
    )

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            "x".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding; try utf-8, cp1252, latin-1 or utf-16") from None
        return codecs.lookup(encoding).name

    @property
    def output_encoding(self) -> str:
        return self.encoding if "encoding" in self.model_fields_set else "utf-8"


class DocumentSettings(TextSettings):
    root: str | None = Field(
        None, description="Dotted path to the records, such as `export.customers`. Needed where that is not evident."
    )


class CsvSettings(TextSettings):
    delimiter: str | None = Field(
        None, description="The character between cells. Unset, `,` `;` tab and `|` are recognised, and `,` is written."
    )
    trim: Trim = True
    totals: Totals = "fail"

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", "\\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError("it must be one character, such as ';', or the word tab")
        return delimiter
