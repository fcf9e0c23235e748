"""A store in S3. The endpoint and the credentials come from the usual AWS variables."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from service.errors import Unavailable
from service.storage.store import Store

# The parts of an upload that a crash cuts short would stay, unlisted. So few files go in parts.
_WHOLE = TransferConfig(multipart_threshold=2**32, multipart_chunksize=2**28, use_threads=False)

logger = logging.getLogger(__name__)


class Bucket(Store):
    def __init__(self, name: str, prefix: str, patience: float) -> None:
        self._name, self._prefix = name, prefix
        config = Config(
            connect_timeout=patience,
            read_timeout=patience,
            retries={"mode": "standard", "total_max_attempts": 2},
            max_pool_connections=64,
            request_checksum_calculation="when_required",  # many S3 servers know no other way
        )
        self._s3 = boto3.session.Session().client("s3", config=config)

    def create(self) -> None:
        known = self._s3.exceptions
        with _reaching(), suppress(known.BucketAlreadyOwnedByYou, known.BucketAlreadyExists):
            try:
                self._s3.list_objects_v2(Bucket=self._name, Prefix=self._prefix, MaxKeys=1)
            except known.NoSuchBucket:
                self._s3.create_bucket(Bucket=self._name)

    def ping(self) -> None:
        with _reaching():
            self._s3.list_objects_v2(Bucket=self._name, Prefix=self._prefix, MaxKeys=1)

    def put(self, key: str, source: Path) -> None:
        with _reaching():
            self._s3.upload_file(str(source), self._name, self._prefix + key, Config=_WHOLE)

    def open(self, key: str, copy: Path) -> IO[bytes]:
        with suppress(FileNotFoundError):
            return copy.open("rb")
        draft = copy.with_name(f"{copy.name}.{secrets.token_hex(4)}.part")
        try:
            self._download(key, draft)
            draft.replace(copy)
        finally:
            draft.unlink(missing_ok=True)
        return self.open(key, copy)

    def list(self, prefix: str = "") -> Iterator[tuple[str, float]]:
        pages = self._s3.get_paginator("list_objects_v2")
        with _reaching():
            for page in pages.paginate(Bucket=self._name, Prefix=self._prefix + prefix):
                for item in page.get("Contents", ()):
                    yield item["Key"].removeprefix(self._prefix), item["LastModified"].timestamp()

    def delete(self, key: str) -> None:
        with _reaching():
            self._s3.delete_object(Bucket=self._name, Key=self._prefix + key)

    def _download(self, key: str, path: Path) -> None:
        with _reaching(), path.open("wb") as file:
            try:
                body = self._s3.get_object(Bucket=self._name, Key=self._prefix + key)["Body"]
            except self._s3.exceptions.NoSuchKey:
                raise FileNotFoundError(key) from None
            file.writelines(body.iter_chunks(2**20))


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, Boto3Error) as error:
        logger.error("The store failed: %s", error)
        raise Unavailable("The store is down or full. Try again shortly.") from None
