"""What people run: one module for each command, and `mine`, `count` and `load` for Python."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipelines.library.calls import Result, UserError, count, load, mine

__all__ = ["Result", "UserError", "count", "load", "mine"]


def __getattr__(name: str) -> Any:
    """Imports late, since a command must set its process up before Beam is imported."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pipelines.library.host_logging import quiet_imports

    with quiet_imports():
        from pipelines.library import calls
    return getattr(calls, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
