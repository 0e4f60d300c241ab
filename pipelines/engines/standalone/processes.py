"""The processes of one cluster, recorded in its folder so that a later command can stop those and no others."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from pipelines.engines.loopback import wait_until
from transforms.errors import UserError

_START_SECONDS = 120
_STOP_SECONDS = 30


class Processes:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._record = folder / "processes.json"
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, command: list[str], variables: Mapping[str, str] | None = None) -> None:
        """Starts a process in a process group of its own, which its children then share."""
        with (self.folder / f"{name}.log").open("w") as log:
            child = self._children[name] = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._record.write_text(json.dumps({**self._recorded(), name: [child.pid, _start_time(child.pid)]}))

    def wait_until(self, ready: Callable[[], bool]) -> None:
        if not wait_until(ready, alive=lambda: not self._ended(), seconds=_START_SECONDS):
            logs = ", ".join(str(self.folder / f"{name}.log") for name in self._ended() or self._children)
            raise UserError(f"The cluster did not start. See {logs}.")

    def running(self) -> dict[str, int]:
        """Process ids by name. The start time tells a process from a later one that was given its id."""
        return {
            name: pid for name, (pid, started) in self._recorded().items() if started and _start_time(pid) == started
        }

    def stop(self) -> None:
        for pid in self.running().values():
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        wait_until(lambda: not self.running(), alive=lambda: True, seconds=_STOP_SECONDS)
        self._record.unlink(missing_ok=True)

    def _ended(self) -> list[str]:
        return [name for name, child in self._children.items() if child.poll() is not None]

    def _recorded(self) -> dict[str, tuple[int, str]]:
        return json.loads(self._record.read_text()) if self._record.exists() else {}


def _start_time(pid: int) -> str:
    """Empty if the process has ended."""
    if Path("/proc/self/stat").exists():
        # On Linux, the time that ps prints moves when the clock is set. Ticks since boot do not.
        try:
            state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            return ""
        return "" if state == "Z" else fields[18]
    ps = ["ps", "-o", "lstart=", "-p", str(pid)]
    return subprocess.run(ps, env={**os.environ, "TZ": "UTC", "LC_ALL": "C"}, capture_output=True, text=True).stdout
