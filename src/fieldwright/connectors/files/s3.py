"""A folder in an S3 bucket."""

from __future__ import annotations

import shutil
from contextlib import suppress
from typing import Any, BinaryIO

from fieldwright.connectors.files.remote import RemoteFolder


class S3Folder(RemoteFolder):
    """Without `username` and `password`, the credentials are found as Amazon's own tools find them."""

    extra = "s3"

    def connect(self) -> Any:
        from s3fs import S3FileSystem

        return S3FileSystem(
            key=self.username,
            secret=self.password or None,
            endpoint_url=self.config.endpoint,
            use_listings_cache=False,
            skip_instance_cache=True,
        )

    def full(self, name: str) -> str:
        return f"{self.url.hostname}/{super().full(name).lstrip('/')}".removesuffix("/.")

    def exists(self) -> bool:
        """A folder in a bucket is there only while it holds a file, so the bucket is enough.

        A user may have rights to the folder alone, and s3fs's own `exists` takes any refusal for a missing bucket.
        """
        bucket, _, folder = self.full("").partition("/")
        with self.calling() as files, suppress(FileNotFoundError):
            files.call_s3("list_objects_v2", Bucket=bucket, Prefix=folder and f"{folder}/", Delimiter="/", MaxKeys=1)
            return True
        return False

    def upload(self, file: BinaryIO, name: str, like: str) -> None:
        with self.calling() as files, files.open(self.full(name), "wb") as out:
            shutil.copyfileobj(file, out)

    def rename(self, name: str, to: str, *, replace: bool) -> None:
        with self.calling() as files:  # `mv` would read the names as globs
            files.cp_file(self.full(name), self.full(to))
        self.remove(name)
