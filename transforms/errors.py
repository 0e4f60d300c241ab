"""The one kind of error that users are meant to read."""

import json
import re

# The end of a Python stack trace, unless another error was raised while this one was handled. Java's frames may follow.
_IN_STACK_TRACE = re.compile(
    rf"{re.escape(__name__)}\.\w+: ((?:.|\n(?![\n\t]|\Z))*+)(?!\n\n(?:During handling|The above exception))"
)


class UserError(ValueError):
    """A wrong option, unusable input or a passed limit. The message names the cause and the remedy.

    Its subclasses belong in this module, whose name is how `behind` knows them in a stack trace.
    """

    def __init__(self, message: str) -> None:
        # Beam rebuilds a worker's exception with its step's name appended, which users do not need.
        message = message.split(" [while running '")[0]
        # A worker could not send the stand-ins that Python uses for a file name's undecodable bytes.
        super().__init__(message.encode(errors="backslashreplace").decode())

    @classmethod
    def behind(cls, failure: BaseException) -> UserError | None:
        """The error that a worker raised, if that is why a pipeline failed. A cluster gives only its stack trace."""
        if isinstance(failure, UserError):
            return failure
        found = _IN_STACK_TRACE.search(str(failure))
        return cls(found[1]) if found else None


class TooManyResultsError(UserError):
    """A result would pass `max_results`."""


def quoted(text: str, longest: int = 60) -> str:
    """A user's text, made short and safe to show in a message."""
    return printable(json.dumps(text if len(text) <= longest else text[:longest] + "...", ensure_ascii=False))


def printable(text: str) -> str:
    """Spells out control characters, so that a terminal never acts on them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
