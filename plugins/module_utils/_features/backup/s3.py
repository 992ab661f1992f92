"""Backups in an S3 bucket."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from ..._clients.pod_exec import Write
from ..._config.description.backup import S3
from ..._core.findings import Failure
from ..._core.tree import dig
from .store import BLOCK, no_space, store_failure

# An upload has at most 10,000 parts, so this allows a file of 156 GiB.
PART = 16 * BLOCK
_FIX = "Check slipway_backup.s3, the bucket, and that the login may list, read, write and delete in it."


class Bucket:
    def __init__(self, settings: S3, cluster: str) -> None:
        import boto3
        from botocore.config import Config

        self._bucket = settings.bucket
        self._prefix = "".join(f"{word}/" for word in (*(settings.prefix or "").split("/"), cluster) if word)
        config = Config(
            connect_timeout=10,
            retries={"mode": "standard", "total_max_attempts": 5},
            s3={"addressing_style": settings.addressing},
            # Many servers other than AWS refuse the SDK's optional checksums. The manifest has its own.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._explained():
            self._s3: Any = boto3.Session().client(
                "s3",
                endpoint_url=settings.endpoint,
                region_name=settings.region,
                aws_access_key_id=settings.access_key_id,
                aws_secret_access_key=settings.secret_access_key and settings.secret_access_key.value.strip(),
                verify=settings.ca_file,
                config=config,
            )

    def __str__(self) -> str:
        return f"s3://{self._bucket}/{self._prefix.rstrip('/')}"

    def check(self) -> None:
        with self._explained():
            self._s3.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def files(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        with self._explained():
            for page in self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=self._prefix):
                for item in page.get("Contents", ()):
                    backup, _, file = item["Key"].removeprefix(self._prefix).partition("/")
                    found.setdefault(backup, set()).add(file)
        return found

    @contextmanager
    def writing(self, backup: str, file: str) -> Iterator[Write]:
        with self._explained():
            upload = _Upload(self._s3, self._at(backup, file))
            try:
                yield upload.write
                upload.finish()
            except BaseException:
                with suppress(Failure), self._explained():  # An error here would hide the first.
                    upload.abort()
                raise

    def read(self, backup: str, file: str) -> Iterator[bytes]:
        with self._explained(), closing(self._s3.get_object(**self._at(backup, file))["Body"]) as body:
            yield from body.iter_chunks(BLOCK)

    def delete(self, backup: str, file: str) -> None:
        with self._explained():
            self._s3.delete_object(**self._at(backup, file))

    def remove(self, backup: str) -> None:
        for file in self.files().get(backup, ()):
            self.delete(backup, file)

    def _at(self, backup: str, file: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": f"{self._prefix}{backup}/{file}"}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except ClientError as error:
            code, message = (str(dig(error.response, "Error", key, default="")) for key in ("Code", "Message"))
            said = f"{code}: {message}".rstrip(".: ")
            if dig(error.response, "ResponseMetadata", "HTTPStatusCode") == 507 or "Quota" in code:
                raise no_space(self, said) from None
            raise store_failure(self, said, _FIX) from None
        except (BotoCoreError, ValueError) as error:
            raise store_failure(self, str(error).rstrip("."), _FIX) from None


def _body(data: bytearray) -> dict[str, Any]:
    """An upload's body, with the checksum that Object Lock requires and every server takes."""
    return {"Body": data, "ContentMD5": base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()}


class _Upload:
    """An upload: one request for a small file, and one for each part of a large one."""

    def __init__(self, s3: Any, target: dict[str, str]) -> None:
        self._s3, self._target = s3, target
        self._buffer = bytearray()
        self._parts: list[dict[str, Any]] = []

    def write(self, data: bytes) -> None:
        self._buffer += data
        if len(self._buffer) >= PART:
            self._send(PART)  # Some servers want all parts but the last to be of one size.

    def finish(self) -> None:
        if not self._parts:
            self._s3.put_object(**self._target, **_body(self._buffer))
            return
        if self._buffer:
            self._send(len(self._buffer))
        self._s3.complete_multipart_upload(**self._target, MultipartUpload={"Parts": self._parts})

    def abort(self) -> None:
        if "UploadId" in self._target:
            self._s3.abort_multipart_upload(**self._target)

    def _send(self, size: int) -> None:
        if not self._parts:
            self._target["UploadId"] = self._s3.create_multipart_upload(**self._target)["UploadId"]
        number = len(self._parts) + 1
        sent = self._s3.upload_part(**self._target, PartNumber=number, **_body(self._buffer[:size]))
        self._parts.append({"PartNumber": number, "ETag": sent["ETag"]})
        del self._buffer[:size]
