"""Amazon S3, and the stores that speak its protocol.

Beam's own file system makes a client for each call, and has no conditional requests. So this uses boto3 directly, set
up from Beam's options.
"""

from collections.abc import Iterator
from typing import Any

import boto3
from apache_beam.options.pipeline_options import S3Options
from botocore import exceptions
from botocore.config import Config

from transforms.errors import UserError, printable
from transforms.io.stores.base import FileInfo, Sink, Version
from transforms.io.stores.objects import ObjectStore, bucket_and_key

_PART_BYTES = 16 << 20
_CONNECTIONS = 32
_FETCH_ATTEMPTS = 3
_SIGN_IN = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
_MENDABLE_FAULTS = {
    exceptions.NoCredentialsError: f"there are no credentials. {_SIGN_IN}",
    exceptions.TokenRetrievalError: "the sign-in has expired. Run aws sso login.",
    exceptions.EndpointConnectionError: "the server does not answer. Check the network and --s3_endpoint_url.",
    exceptions.SSLError: "the server's certificate is not trusted. Name its authority's file in --s3_verify.",
    exceptions.ParamValidationError: "that is not a valid bucket or key. Check the path.",
}


class S3Store(ObjectStore):
    explanations = {  # noqa: RUF012
        400: f"the request was refused. Check that the credentials have not expired, and --s3_region_name. {_SIGN_IN}",
        403: (
            "access is denied. The account needs s3:ListBucket and s3:GetObject, and to write s3:PutObject and "
            "s3:DeleteObject. If the bucket is Requester Pays, copy the files to one of your own."
        ),
    }

    def __init__(self, settings: dict[str, Any]) -> None:
        config = Config(max_pool_connections=_CONNECTIONS, retries={"mode": "standard"})
        try:
            self._client = boto3.session.Session().client("s3", config=config, **settings)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise UserError(f"Cannot use s3:// paths. {printable(str(error))}. Check the --s3 options.") from None

    @staticmethod
    def settings_in(options: Any) -> dict[str, Any]:
        view = options.view_as(S3Options)
        return {
            "aws_access_key_id": view.s3_access_key_id,
            "aws_secret_access_key": view.s3_secret_access_key,
            "aws_session_token": view.s3_session_token,
            "endpoint_url": view.s3_endpoint_url,
            "region_name": view.s3_region_name,
            "api_version": view.s3_api_version,
            "verify": view.s3_verify,
            "use_ssl": not view.s3_disable_ssl,
        }

    def status_of(self, error: Exception) -> int | None:
        if isinstance(error, exceptions.ClientError):
            return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return None

    def explanation(self, error: Exception) -> str | None:
        return _MENDABLE_FAULTS.get(type(error)) or super().explanation(error)

    def describe(self, path: str, *, for_reading: bool = False) -> FileInfo:
        head = self._client.head_object(**_place(path))
        if for_reading and head.get("ContentEncoding") == "gzip" and not path.lower().endswith(".gz"):
            raise UserError(f"{printable(path)} is stored with Content-Encoding: gzip. End its name with .gz.")
        return FileInfo(path, head["ContentLength"], head["ETag"])

    def files_from(self, prefix: str) -> Iterator[FileInfo]:
        bucket = bucket_and_key(prefix)[0]
        for page in self._pages(prefix):
            for entry in page.get("Contents", ()):
                yield FileInfo(f"s3://{bucket}/{entry['Key']}", entry["Size"], entry["ETag"])

    def names_in(self, folder: str) -> list[str]:
        folder, keys = folder.rstrip("/") + "/", []
        for page in self._pages(folder, Delimiter="/"):
            keys += [entry["Key"] for entry in page.get("Contents", ())]
            keys += [entry["Prefix"] for entry in page.get("CommonPrefixes", ())]
        own_key = bucket_and_key(folder)[1]
        return [key[len(own_key) :].rstrip("/") for key in keys if key != own_key]

    def fetch(self, file: FileInfo, start: int, stop: int) -> bytes:
        request = {**_place(file.path), "Range": f"bytes={start}-{stop - 1}", "IfMatch": file.version}
        for _ in range(_FETCH_ATTEMPTS - 1):
            try:
                return self._client.get_object(**request)["Body"].read()
            except exceptions.ResponseStreamingError, exceptions.IncompleteReadError, exceptions.ReadTimeoutError:
                continue  # boto3 repeats a failed request, but not one whose answer broke off.
        return self._client.get_object(**request)["Body"].read()

    def create(self, path: str) -> Sink:
        return _Upload(self._client, _place(path))

    def put_if_absent(self, path: str, data: bytes) -> None:
        self._client.put_object(**_place(path), Body=data, ContentType="application/json", IfNoneMatch="*")

    def copy(self, source: str, target: str) -> None:
        self._client.copy(_place(source), **_place(target))

    def delete(self, path: str, version: Version | None) -> None:
        self._client.delete_object(**_place(path), **({} if version is None else {"IfMatch": version}))

    def _pages(self, prefix: str, **request: str) -> Any:
        bucket, key = bucket_and_key(prefix)
        return self._client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key, **request)


def _place(path: str) -> dict[str, str]:
    return dict(zip(("Bucket", "Key"), bucket_and_key(path), strict=True))


class _Upload:
    """Sends a small object in one request, and a large one in parts as they fill."""

    def __init__(self, client: Any, place: dict[str, str]) -> None:
        self._client, self._place = client, place
        self._buffer = bytearray()
        self._upload: dict[str, str] = {}
        self._parts: list[dict[str, Any]] = []

    def write(self, data: bytes) -> None:
        self._buffer += data
        if len(self._buffer) >= _PART_BYTES:
            self._send_part()

    def close(self) -> None:
        if not self._upload:
            self._client.put_object(**self._place, Body=self._buffer)
            return
        if self._buffer:
            self._send_part()
        self._client.complete_multipart_upload(**self._upload, MultipartUpload={"Parts": self._parts})

    def terminate(self) -> None:
        if self._upload:
            self._client.abort_multipart_upload(**self._upload)

    def _send_part(self) -> None:
        if not self._upload:
            self._upload = self._place | {"UploadId": self._client.create_multipart_upload(**self._place)["UploadId"]}
        number = len(self._parts) + 1
        answer = self._client.upload_part(**self._upload, PartNumber=number, Body=self._buffer)
        self._parts.append({"PartNumber": number, "ETag": answer["ETag"]})
        self._buffer = bytearray()
