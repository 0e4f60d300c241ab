"""Google Cloud Storage. Importing this is slow.

Beam's own file system makes a client for each call, hides generations, and keeps a process's first credentials for
good. So this uses Google's client directly, set up from Beam's options.
"""

import logging
from collections.abc import Iterator
from typing import Any

import google.auth
from apache_beam.options.pipeline_options import GoogleCloudOptions
from google.auth import impersonated_credentials
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.cloud.storage import Blob, Client
from google.cloud.storage.retry import DEFAULT_RETRY

from transforms.errors import UserError, printable
from transforms.io.stores.base import FileInfo, Sink, Version
from transforms.io.stores.objects import ObjectStore, bucket_and_key

_UPLOAD_CHUNK_BYTES = 16 << 20
_SIGN_IN = "Run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS."
_REQUESTER_PAYS = (
    "the bucket charges whoever uses it (Requester Pays). Sign in, and name the project to charge in "
    "GOOGLE_CLOUD_QUOTA_PROJECT, on the workers too."
)


class GoogleStore(ObjectStore):
    explanations = {  # noqa: RUF012
        401: f"the credentials are missing or no longer valid. {_SIGN_IN}",
        403: "access is denied. The account needs the role Storage Object Viewer, or Storage Object User to write.",
    }

    def __init__(self, settings: dict[str, Any]) -> None:
        self._impersonated = settings["impersonate_service_account"]
        if credentials := _credentials(self._impersonated, settings["gcp_oauth_scopes"]):
            headers = settings["gcs_custom_audit_entries"] or {}
            self._client = Client(project=settings["project"], credentials=credentials, extra_headers=headers)
        else:
            self._client = Client.create_anonymous_client()

    @staticmethod
    def settings_in(options: Any) -> dict[str, Any]:
        names = "impersonate_service_account", "gcp_oauth_scopes", "project", "gcs_custom_audit_entries"
        view = options.view_as(GoogleCloudOptions)
        return {name: getattr(view, name) for name in names}

    def status_of(self, error: Exception) -> int | None:
        if isinstance(error, RefreshError):
            return None if error.retryable else 401
        status = getattr(getattr(error, "response", None), "status_code", None) or getattr(error, "code", None)
        return status if isinstance(status, int) else None

    def explanation(self, error: Exception) -> str | None:
        if isinstance(error, RefreshError) and not error.retryable and self._impersonated:
            return (
                f"cannot act as {printable(self._impersonated)}. Your account needs the role Service Account Token "
                f"Creator on it, and valid credentials. {_SIGN_IN}"
            )
        if self.status_of(error) == 400 and "requester pays" in f"{error}{_answer_to(error)}".lower():
            return _REQUESTER_PAYS
        return super().explanation(error)

    def describe(self, path: str, *, for_reading: bool = False) -> FileInfo:
        blob = self._blob(path)
        blob.reload()
        # Bytes are read as they are stored, which suits a .gz file. But the service ignores ranges if its type is gzip.
        is_readable = path.lower().endswith(".gz") and "gzip" not in (blob.content_type or "")
        if for_reading and blob.content_encoding == "gzip" and not is_readable:
            raise UserError(
                f"{printable(path)} is stored with Content-Encoding: gzip, so it cannot be read in parts. Upload it "
                "again without that (gcloud's -z and -Z set it), either plain or as a .gz file."
            )
        return _info(blob)

    def files_from(self, prefix: str) -> Iterator[FileInfo]:
        bucket, key = bucket_and_key(prefix)
        return map(_info, self._client.list_blobs(bucket, prefix=key))

    def names_in(self, folder: str) -> list[str]:
        bucket, key = bucket_and_key(folder.rstrip("/") + "/")
        listing = self._client.list_blobs(bucket, prefix=key, delimiter="/")
        keys = [blob.name for blob in listing]  # This fills `prefixes`.
        return [found[len(key) :].rstrip("/") for found in (*keys, *listing.prefixes) if found != key]

    def fetch(self, file: FileInfo, start: int, stop: int) -> bytes:
        return self._blob(file.path).download_as_bytes(
            start=start, end=stop - 1, raw_download=True, checksum=None, if_generation_match=file.version
        )

    def create(self, path: str) -> Sink:
        return self._blob(path).open("wb", _UPLOAD_CHUNK_BYTES, ignore_flush=True, retry=DEFAULT_RETRY)

    def put_if_absent(self, path: str, data: bytes) -> None:
        self._blob(path).upload_from_string(data, "application/json", if_generation_match=0)

    def copy(self, source: str, target: str) -> None:
        old, new, token = self._blob(source), self._blob(target), None
        while token := new.rewrite(old, token, retry=DEFAULT_RETRY)[0]:
            pass  # A large object takes several calls.

    def delete(self, path: str, version: Version | None) -> None:
        self._blob(path).delete(if_generation_match=version, retry=DEFAULT_RETRY)

    def _blob(self, path: str) -> Blob:
        bucket, key = bucket_and_key(path)
        return self._client.bucket(bucket).blob(key)


def _info(blob: Blob) -> FileInfo:
    return FileInfo(f"gs://{blob.bucket.name}/{blob.name}", blob.size, blob.generation)


def _answer_to(error: Exception) -> str:
    return getattr(getattr(error, "response", None), "text", "")


def _credentials(impersonated: str | None, scopes: list[str]) -> Any:
    """`impersonated` is a chain of accounts, of which the last is the one to act as."""
    try:
        own, _ = google.auth.default(scopes)
    except DefaultCredentialsError as error:
        if impersonated:
            raise UserError(f"--impersonate_service_account needs credentials of your own. {_SIGN_IN}") from None
        logging.getLogger(__name__).warning("Only public buckets can be used, without credentials: %s", error)
        return None
    if not impersonated:
        return own
    *delegates, account = impersonated.split(",")
    return impersonated_credentials.Credentials(
        own, account, scopes, delegates=delegates, quota_project_id=own.quota_project_id
    )
