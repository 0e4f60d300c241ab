"""The one kind of error that users are meant to read."""

import json
import re

_ON_THE_WIRE = re.compile(r"UserError<([0-9a-f]+)>")


class UserError(ValueError):
    """A wrong option, unusable input or a passed limit. The message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        # Beam rebuilds a worker's exception with its step's name appended, which users do not need.
        super().__init__(message.split(" [while running '")[0])
        # A cluster hands back only a stack trace as text, escaped and wrapped in its own. Hex survives that.
        self.add_note(f"UserError<{str(self).encode(errors='backslashreplace').hex()}>")

    @classmethod
    def behind(cls, failure: BaseException) -> "UserError | None":
        """The error that a worker raised, if that is why a pipeline failed."""
        if isinstance(failure, UserError):
            return failure
        found = _ON_THE_WIRE.search(str(failure))
        return cls(bytes.fromhex(found[1]).decode()) if found else None


def quoted(text: str, longest: int = 60) -> str:
    """A user's text, made short and safe to show in a message."""
    return printable(json.dumps(text if len(text) <= longest else text[:longest] + "...", ensure_ascii=False))


def printable(text: str) -> str:
    """Spells out control characters, so that a terminal never acts on them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
