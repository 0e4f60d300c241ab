"""A summary as JSON. Python's own conversions refuse a number of over 4,300 digits, which --count_only can reach."""

import json
import re
import secrets
from decimal import Decimal
from typing import Any

_MOST_PLAIN_BITS = 10_000


def to_json(summary: dict[str, Any]) -> str:
    mark = secrets.token_hex(8)

    def with_marked_digits(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: with_marked_digits(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [*map(with_marked_digits, value)]
        return f"{mark}{Decimal(value)}" if isinstance(value, int) and value.bit_length() > _MOST_PLAIN_BITS else value

    return re.sub(rf'"{mark}(\d+)"', r"\1", json.dumps(with_marked_digits(summary), indent=2, allow_nan=False))


def from_json(data: bytes | str) -> Any:
    return json.loads(data, parse_int=lambda digits: int(Decimal(digits)))
