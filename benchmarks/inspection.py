"""Looking into a deployment's database and store, with none of the service's own code."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

import boto3
import psycopg
from botocore.config import Config

Variables = Mapping[str, str]


@dataclass(frozen=True)
class S3Path:
    """An object, with as much of `Path` as the checks need."""

    s3: Any = field(compare=False, repr=False)
    bucket: str
    key: str

    @property
    def name(self) -> str:
        return PurePosixPath(self.key).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.key).suffix

    def with_name(self, name: str) -> Self:
        return type(self)(self.s3, self.bucket, str(PurePosixPath(self.key).with_name(name)))

    def read_bytes(self) -> bytes:
        return self.s3.get_object(Bucket=self.bucket, Key=self.key)["Body"].read()

    def write_bytes(self, content: bytes) -> None:
        self.s3.put_object(Bucket=self.bucket, Key=self.key, Body=content)

    def unlink(self) -> None:
        self.s3.delete_object(Bucket=self.bucket, Key=self.key)


def stored_files(variables: Variables) -> set[Path | S3Path]:
    url = urlsplit(variables["NEARMARGIN_ARTIFACT_URL"])
    if url.scheme == "file":
        return {path for path in Path(url2pathname(url.path)).rglob("*") if path.is_file()}
    s3, bucket, prefix = s3_client(variables), url.netloc, f"{url.path.strip('/')}/"
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
    return {S3Path(s3, bucket, item["Key"]) for page in pages for item in page.get("Contents", ())}


def query(variables: Variables, sql: str) -> list[Any]:
    url = variables["NEARMARGIN_DATABASE_URL"]
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"), timeout=30)) as file:
            return file.execute(sql).fetchall()
    with psycopg.connect(url) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else []


def s3_client(variables: Variables) -> Any:
    names = "ENDPOINT_URL", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY"
    return _client(*(variables[f"AWS_{name}"] for name in names))


@cache
def _client(endpoint: str, key: str, secret: str) -> Any:
    config = Config(retries={"total_max_attempts": 1}, request_checksum_calculation="when_required")
    session = boto3.session.Session(key, secret, region_name="us-east-1")
    return session.client("s3", endpoint_url=endpoint, config=config)
