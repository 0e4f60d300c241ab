"""Calls the web API of a Flink or Spark master."""

import json
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

_TIMEOUT_SECONDS = 5


def call(url: str, method: str = "GET") -> dict[str, Any] | None:
    """None if the master does not answer."""
    try:
        return json.loads("".join(lines(url, method)))
    except ValueError:
        return None


def lines(url: str, method: str = "GET") -> Iterator[str]:
    """As much of a page as the master sends. Like the engines' own clients, this ignores `http_proxy`."""
    opener = build_opener(ProxyHandler({}))
    with suppress(OSError, HTTPException), opener.open(Request(url, method=method), timeout=_TIMEOUT_SECONDS) as page:
        for line in page:
            yield line.decode(errors="replace")
