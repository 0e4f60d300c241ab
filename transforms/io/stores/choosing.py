"""Finds the store for a path. A process keeps one client for each set of options."""

import functools
import importlib
import json
import os
import threading
from typing import Any

from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from transforms.errors import UserError, printable
from transforms.io.stores.base import Store
from transforms.io.stores.beam_systems import BeamStore
from transforms.io.stores.local import LocalStore

LOCAL = LocalStore()
# The clients take long to import, so only a path that needs one loads it.
_OBJECT_STORES = {"gs": ("gcs", "GoogleStore", "google-cloud-storage"), "s3": ("s3", "S3Store", "boto3")}

_lock = threading.Lock()


def store_for(path: str) -> Store:
    scheme = FileSystems.get_scheme(path)
    if scheme is None:
        return LOCAL
    if scheme in _OBJECT_STORES:
        with _lock:
            # `beam.Pipeline` and each worker leave their options here, and Beam has no public way to read them back.
            return _object_store(scheme, FileSystems._pipeline_options)
    try:
        return BeamStore(FileSystems.get_filesystem(path))
    except ValueError as error:
        raise UserError(
            f"Cannot use {printable(path)}: {printable(str(error).partition(',')[0])}. Give a local path, gs:// or s3://."
        ) from None


@functools.lru_cache(maxsize=8)
def _object_store(scheme: str, options: Any) -> Store:
    """Cached too, since reading Beam's options is slow."""
    module, name, package = _OBJECT_STORES[scheme]
    try:
        kind = getattr(importlib.import_module(f"transforms.io.stores.{module}"), name)
    except ImportError:
        raise UserError(f"{scheme}:// paths need: pip install {package}") from None
    return _connected(kind, json.dumps(kind.settings_in(options or PipelineOptions([]))))


@functools.lru_cache(maxsize=8)
def _connected(kind: Any, settings: str) -> Store:
    return kind(json.loads(settings))


def _start_afresh() -> None:
    """A forked child must not share its parent's connections."""
    global _lock
    _lock = threading.Lock()
    _object_store.cache_clear()
    _connected.cache_clear()


os.register_at_fork(after_in_child=_start_afresh)
