"""Calls the web API of a Flink or Spark master."""

import json
from http.client import HTTPException
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

_TIMEOUT_SECONDS = 5


def call(url: str, method: str = "GET") -> dict[str, Any] | None:
    """None if the master does not answer. Like the engines' own clients, it ignores `http_proxy`."""
    try:
        with build_opener(ProxyHandler({})).open(Request(url, method=method), timeout=_TIMEOUT_SECONDS) as response:
            return json.load(response)
    except (OSError, ValueError, HTTPException):
        return None
