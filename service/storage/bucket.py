"""A store in S3. The endpoint and the credentials come from the usual AWS variables."""

import base64
import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import IO, Any

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from service.errors import InUse, Unavailable
from service.storage.store import Store, open_copy

# The parts of an upload that a crash cuts short would stay, unlisted. So few files go in parts.
_WHOLE = TransferConfig(multipart_threshold=2**32, multipart_chunksize=2**28, use_threads=False)

_UNNAMED = "us-east-1", "aws-global"  # S3 refuses to be told of its default region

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
        for call in ("PutObject", "UploadPart"):
            self._s3.meta.events.register(f"before-parameter-build.s3.{call}", _add_md5)

    def create(self) -> None:
        known = self._s3.exceptions
        with _reaching(), suppress(known.BucketAlreadyOwnedByYou, known.BucketAlreadyExists):
            try:
                self._s3.list_objects_v2(Bucket=self._name, Prefix=self._prefix, MaxKeys=1)
            except known.NoSuchBucket:
                region = self._s3.meta.region_name
                place = {"CreateBucketConfiguration": {"LocationConstraint": region}}
                self._s3.create_bucket(Bucket=self._name, **{} if region in _UNNAMED else place)

    def ping(self) -> None:
        with _reaching():
            self._s3.list_objects_v2(Bucket=self._name, Prefix=self._prefix, MaxKeys=1)

    def put(self, key: str, source: Path) -> None:
        with _reaching():
            self._s3.upload_file(str(source), self._name, self._prefix + key, Config=_WHOLE)

    def open(self, key: str, copy: Path) -> IO[bytes]:
        return open_copy(copy, partial(self._download, key))

    def list(self, prefix: str = "") -> Iterator[tuple[str, float]]:
        pages = self._s3.get_paginator("list_objects_v2")
        with _reaching():
            for page in pages.paginate(Bucket=self._name, Prefix=self._prefix + prefix):
                for item in page.get("Contents", ()):
                    yield item["Key"].removeprefix(self._prefix), item["LastModified"].timestamp()

    def delete(self, key: str) -> None:
        with _reaching():
            self._s3.delete_object(Bucket=self._name, Key=self._prefix + key)

    def destroy_deleted(self, needed: Callable[[Collection[str]], set[str]]) -> None:
        """A versioned bucket only hides a deleted file behind a marker."""
        with _reaching(), _keeping_refused():
            copies, hidden = self._versions()
            for key in hidden - needed(hidden):
                for version in copies[key]:
                    self._s3.delete_object(
                        Bucket=self._name, Key=self._prefix + key, VersionId=version
                    )

    def _versions(self) -> tuple[Mapping[str, Sequence[str]], set[str]]:
        """Each key's versions, with its markers last so that no file comes back, and the keys that
        a marker hides."""
        paginator = self._s3.get_paginator("list_object_versions")
        pages = [*paginator.paginate(Bucket=self._name, Prefix=self._prefix)]
        files = [item for page in pages for item in page.get("Versions", ())]
        markers = [item for page in pages for item in page.get("DeleteMarkers", ())]
        versions = defaultdict(list)
        for item in (*files, *markers):
            versions[item["Key"].removeprefix(self._prefix)].append(item["VersionId"])
        latest = (item["Key"] for item in markers if item["IsLatest"])
        return versions, {key.removeprefix(self._prefix) for key in latest}

    def _download(self, key: str, file: IO[bytes]) -> None:
        with _reaching():
            try:
                body = self._s3.get_object(Bucket=self._name, Key=self._prefix + key)["Body"]
            except self._s3.exceptions.NoSuchKey:
                raise FileNotFoundError(key) from None
            file.writelines(body.iter_chunks(2**20))


def _add_md5(params: dict[str, Any], **_: object) -> None:
    """A bucket with Object Lock demands a checksum, and this is the one that every server knows."""
    digest, body = hashlib.md5(usedforsecurity=False), params["Body"]
    while chunk := body.read(2**20):
        digest.update(chunk)
    body.seek(0)
    params["ContentMD5"] = base64.b64encode(digest.digest()).decode()


@contextmanager
def _keeping_refused() -> Iterator[None]:
    """A lock or a policy will not pass as an outage would."""
    try:
        yield
    except ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if status == HTTPStatus.NOT_IMPLEMENTED:  # a server that keeps no versions
            return
        if status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
            raise
        logger.error("The store keeps deleted files: %s", error)
        raise InUse(
            "The rows are in no model of this alias, but the bucket may keep them in noncurrent "
            f"versions: it refused {error.operation_name} with {error.response['Error']['Code']}. "
            "Allow s3:ListBucketVersions and s3:DeleteObjectVersion, or wait for any Object Lock "
            "to end, and send `erase` again, naming no rows."
        ) from None


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError, Boto3Error) as error:
        logger.error("The store failed: %s", error)
        cause = error.__context__ if isinstance(error, Boto3Error) else error
        raise Unavailable(_account_of(cause)) from None


def _account_of(error: BaseException | None) -> str:
    """The store's own message stays in the log, since it may name the account and the bucket."""
    if (
        isinstance(error, ClientError)
        and error.response["ResponseMetadata"]["HTTPStatusCode"] < 500
    ):
        code = error.response["Error"]["Code"]
        return f"The store refused {error.operation_name} with {code}. The log has its message."
    if isinstance(error, NoCredentialsError):
        return "The store needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
    return "The store is down or full. Try again shortly."
