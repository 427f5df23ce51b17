"""A run kept in object storage: a local store, mirrored as numbered, immutable segments.

`segments/00000000.json.gz` and onwards are each `{"format", "records"}`, with the records that were
added since the last one, as `[kind, key, value]`. A damaged or missing segment is skipped whole.
"""

import gzip
import json
import logging
import mimetypes
import os
import re
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from raydist.errors import InputError, RaydistError, RunError, gist
from raydist.store import migrate
from raydist.store.folder import RunFolder
from raydist.store.records import FORMAT, Store, check_format
from raydist.store.salvage import still_true

_SEGMENT_RECORDS = 50_000
_SEGMENT = re.compile(r"segments/[0-9]{8}\.json\.gz")
_PAUSES = (0.1, 0.2, 0.5, 1, 2, 4, 8)
"""Seconds between the tries of a put that gets a 409, as it met another request for its key."""


class S3Folder(RunFolder):
    """A run in a bucket. With no lock, the one of two runs that finds its segment taken stops."""

    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self._bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._segments = self._saved = 0
        self._unconfirmed: tuple[bytes, int] | None = None
        self._saving = threading.Lock()

    @cached_property
    def _client(self) -> Any:
        import boto3
        from botocore.config import Config

        retries = {"mode": "standard", "max_attempts": 3}
        return boto3.client("s3", config=Config(connect_timeout=10, retries=retries))

    @property
    def host(self) -> str:
        """The endpoint that the environment names. A client would look for credentials."""
        names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
        return next(filter(None, map(os.environ.get, names)), "S3, as your AWS profile sets it")

    @property
    def has_store(self) -> bool:
        with self._explained():
            return bool(self._segment_days())

    @contextmanager
    def claim(self) -> Iterator[None]:
        with tempfile.TemporaryDirectory(prefix="raydist-store-") as scratch:
            self.path = Path(scratch)
            with self._explained(), self.store() as store:
                self._download(store)
                self._saved = store.size
            yield

    def save(self, *, always: bool = False) -> None:
        with self._saving, self._explained(), self.store() as store:
            while always or self._unconfirmed or self._saved < store.size:
                # A put that timed out may have landed, so it is repeated to the byte.
                if not self._unconfirmed:
                    records = store.since(self._saved, _SEGMENT_RECORDS)
                    text = json.dumps({"format": FORMAT, "records": records})
                    self._unconfirmed = gzip.compress(text.encode(), 3), self._saved + len(records)
                body, end = self._unconfirmed
                self._put_new(_segment(self._segments), body)
                self._segments, self._saved, self._unconfirmed = self._segments + 1, end, None
                always = False

    def _download(self, store: Store) -> None:
        """A segment that is damaged or gone costs its own records, and no others."""
        names, answers, lost = self._segment_days(), set[str](), []
        self._segments = int(max(names)[9:17]) + 1 if names else 0
        results: list[Sequence[str]] = []
        to_convert: list[date] = []
        for name in map(_segment, range(self._segments)):
            try:
                segment = json.loads(gzip.decompress(self._get(name) if name in names else b""))
            except (gzip.BadGzipFile, zlib.error, EOFError, ValueError):
                lost.append(name)
                continue
            check_format(segment["format"], self.location)
            if segment["format"] != FORMAT:
                to_convert.append(names[name])
            records = segment["records"]
            answers.update(key for kind, key, _ in records if kind == "answer")
            results += (row for row in records if row[0] == "result")
            rest = (row for row in records if row[0] != "result")
            store.restore(still_true(rest, answers) if lost else rest)
        store.restore([] if lost else results)
        if to_convert:
            migrate.upgrade_records(store.path, max(to_convert))
        for name in lost:
            logging.getLogger(__name__).warning(
                "Warning: %s/%s is damaged or missing. Only its answers need asking again.",
                self.location,
                name,
            )

    def _segment_days(self) -> dict[str, date]:
        """The day on which each segment was put. Consoles and sync tools leave other keys too."""
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=f"{self._prefix}segments/"
        )
        return {
            name: item["LastModified"].astimezone().date()
            for page in pages
            for item in page.get("Contents", [])
            if _SEGMENT.fullmatch(name := item["Key"].removeprefix(self._prefix))
        }

    def _put_new(self, name: str, body: bytes) -> None:
        key = self._prefix + name
        for pause in (*_PAUSES, None):
            try:
                self._client.put_object(Bucket=self._bucket, Key=key, Body=body, IfNoneMatch="*")
                return
            except self._client.exceptions.ClientError as error:
                if _status(error) == 412:
                    break
                if _status(error) != 409 or pause is None:
                    raise
                time.sleep(pause)
        if self._get(name) != body:
            raise InputError(
                f"Another run is using {self.location}. Wait for it, or choose another --out."
            )

    visit = claim

    def write(self, name: str, content: str | bytes) -> None:
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        body = content.encode() if isinstance(content, str) else content
        with self._explained():
            self._client.put_object(
                Bucket=self._bucket, Key=self._prefix + name, Body=body, ContentType=kind
            )

    def read(self, name: str) -> bytes:
        with self._explained():
            return self._get(name)

    def _get(self, name: str) -> bytes:
        reply = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
        return bytes(reply["Body"].read())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from botocore import exceptions

        try:
            yield
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            mistaken = exceptions.NoCredentialsError, exceptions.ParamValidationError
            kind: type[RaydistError] = RunError
            if isinstance(error, mistaken) or _status(error) in (400, 401, 403, 404):
                kind = InputError
            raise kind(
                f"Can't use {self.location} ({gist(error, 160)}). Check the bucket, the AWS "
                "credentials and AWS_ENDPOINT_URL."
            ) from None


def _segment(number: int) -> str:
    return f"segments/{number:08}.json.gz"


def _status(error: Exception) -> int | None:
    response = getattr(error, "response", None) or {}
    status: int | None = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return status
