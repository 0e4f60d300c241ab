"""Runs a command with a pseudo-terminal, or pipes, for its output."""

import contextlib
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

from tests.running import ROOT

_PATIENCE_SECONDS = 120


class Session:
    def __init__(self, process, reader):
        self.process, self._reader, self._received = process, reader, b""

    @property
    def raw(self):
        return self._received.decode(errors="replace")

    @property
    def screen(self):
        """The lines that are left, for the few codes that the display uses: erase a line, move up, and styles."""
        lines, row = [""], 0
        for part in re.split(r"(\x1b\[[0-9;?]*[A-Za-z]|\r|\n)", self.raw):
            if part == "\n":
                row += 1
                lines += [""] * (row == len(lines))
            elif part == "\x1b[1A":
                row -= 1
            elif part == "\x1b[2K":
                lines[row] = ""
            elif not part.startswith(("\x1b[", "\r")):
                lines[row] += part
        return [line.rstrip() for line in "\n".join(lines).rstrip().split("\n")]

    def wait_for(self, pattern):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not re.search(pattern, re.sub(r"\x1b\[[0-9;]*m", "", self.raw)):
            assert time.monotonic() < deadline, self.raw[-2000:]
            assert self._receive(), self.raw[-2000:]

    def finish(self):
        """The exit status."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._receive():
            assert time.monotonic() < deadline, self.raw[-2000:]
        return self.process.wait(_PATIENCE_SECONDS)

    def _receive(self):
        assert select.select([self._reader], [], [], _PATIENCE_SECONDS)[0], self.raw[-2000:]
        with contextlib.suppress(OSError):  # How a terminal says that its other end has closed.
            self._received += (data := os.read(self._reader, 1 << 16))
            return bool(data)
        return False


@contextlib.contextmanager
def launched(line, cwd, *, columns=None, stdout=None, **variables):
    """Standard output and error share a terminal of so many `columns`, or else a pipe."""
    reader, writer = pty.openpty() if columns else os.pipe()
    if columns:
        termios.tcsetwinsize(writer, (40, columns))
    inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES", "NO_COLOR")}
    environment = inherited | {"PYTHONPATH": str(ROOT), "TERM": "xterm-256color", "PYTHONUTF8": "1"} | variables
    command = [sys.executable, "-m", *f"pipelines.{line}".split()]
    streams = {"stdin": subprocess.DEVNULL, "stdout": stdout or writer, "stderr": writer}
    with subprocess.Popen(command, cwd=cwd, env=environment, **streams) as process:
        os.close(writer)
        try:
            yield Session(process, reader)
        finally:
            process.kill()
            os.close(reader)
