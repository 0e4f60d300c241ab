"""Runs a command until standard input closes, then removes its scratch folder: `tether.py FOLDER COMMAND...`.

The system closes a pipe however its owner ends, so even a launcher that is killed leaves no JVM behind.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading


def main(scratch: str, *command: str) -> None:
    # A signal to the whole process group is the launcher's to handle. It cancels the job, and then closes the pipe.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def kill_when_let_go() -> None:
        os.read(sys.stdin.fileno(), 1)
        process.kill()

    threading.Thread(target=kill_when_let_go, daemon=True).start()
    process.wait()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
