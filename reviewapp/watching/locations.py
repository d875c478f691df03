"""What may be watched, and the files that lie there."""

import os.path
import re
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings

from reviewapp.base.names import is_printable
from reviewapp.base.refusals import Refused
from reviewapp.images.decoding import check_size
from reviewapp.imports import sources
from reviewapp.imports.sources import BadSource, SourceFile, Unreadable, is_clutter

# What browsers and transfer programs call a file until it is whole.
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp")
_IN_BUCKET = re.compile(r"s3://([a-z0-9][a-z0-9._-]{1,61}[a-z0-9])(/.*)?")


def checked(source: str) -> str:
    """The one spelling of a source. Walkaround's own files hold other projects' images, and are refused."""
    if not is_printable(source) or {".", ".."} & set(source.split("/")):
        raise Refused("Write the path in full, without “.”, “..” or control characters.")
    if found := _IN_BUCKET.fullmatch(source):
        bucket, parts = found[1], [part for part in (found[2] or "").split("/") if part]
        storage: Any = settings.STORAGES["default"]
        if bucket == storage["OPTIONS"].get("bucket_name") and (not parts or parts[0] == "projects"):
            raise Refused(
                "Walkaround keeps its own files under projects/ in this bucket. Choose another prefix."
            )
        return "/".join([f"s3://{bucket}", *parts])
    if not source.startswith("/"):
        raise Refused("Give a folder's full path, such as /srv/photos, or s3://bucket/prefix.")
    _resolved(source)
    return str(PurePosixPath("/", source.lstrip("/")))


def _resolved(folder: str) -> Path:
    real = os.path.realpath(folder)
    # Parts of the data folder may be links to other disks.
    if any(overlap(real, os.path.realpath(own)) for own in [settings.HOME, *settings.HOME.iterdir()]):
        raise Refused("Walkaround's own data folder cannot be watched, nor a folder in it or around it.")
    return Path(real)


def overlap(one: str, other: str) -> bool:
    return PurePosixPath(one).is_relative_to(other) or PurePosixPath(other).is_relative_to(one)


def files(source: str) -> Iterator[SourceFile]:
    """Checked at every scan, since a link can be repointed after the watch was added."""
    if found := _IN_BUCKET.fullmatch(checked(source)):
        entries = _walk_bucket(found[1], f"{found[2][1:]}/" if found[2] else "")
    else:
        entries = sources.walk(_resolved(source))
    return (entry for entry in entries if not entry.path.lower().endswith(_UNFINISHED))


def _walk_bucket(bucket: str, prefix: str) -> Iterator[SourceFile]:
    """boto3 takes endpoint and credentials from its AWS_ variables."""
    # It takes a fifth of a second to import, and most installations watch no bucket.
    import boto3

    from reviewapp.base import s3

    try:
        client = boto3.client("s3", config=s3.CLIENT)
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            for listed in page.get("Contents", ()):
                path, size = listed["Key"].removeprefix(prefix), listed["Size"]
                # Consoles make an empty object for each folder.
                if path and not path.endswith("/") and not is_clutter(path):
                    read = partial(_read_object, client, bucket, listed)
                    yield SourceFile(
                        path, size, f"{size}:{listed['ETag']}", read, listed["LastModified"].timestamp()
                    )
    except (BotoCoreError, ClientError) as error:
        raise _trouble(bucket, error) from error


def _read_object(client: Any, bucket: str, listed: dict[str, Any]) -> bytes:
    check_size(listed["Size"])
    try:
        return bytes(
            client.get_object(Bucket=bucket, Key=listed["Key"], IfMatch=listed["ETag"])["Body"].read()
        )
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise _trouble(bucket, error) from error
        # Replaced, deleted, archived or forbidden: one such object must not hold up the rest.
        raise Unreadable(f"unreadable: {error.response['Error']['Code']}") from error
    except BotoCoreError as error:
        raise _trouble(bucket, error) from error


def _trouble(bucket: str, error: Exception) -> BadSource:
    return BadSource(f"The bucket {bucket} can't be read: {str(error).rstrip('.')}.")
