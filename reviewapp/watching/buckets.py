"""The objects under a prefix. boto3 takes endpoint and credentials from its AWS_ variables."""

from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from reviewapp.images.decoding import check_size
from reviewapp.imports.sources import BadSource, SourceFile, Unreadable, is_clutter


def walk(bucket: str, prefix: str) -> Iterator[SourceFile]:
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
                    read = partial(_read, client, bucket, listed)
                    yield SourceFile(
                        path, size, f"{size}:{listed['ETag']}", read, listed["LastModified"].timestamp()
                    )
    except (BotoCoreError, ClientError) as error:
        raise _trouble(bucket, error) from error


def _read(client: Any, bucket: str, listed: dict[str, Any]) -> bytes:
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
