"""Looks at the processes that a test started."""

import re
import subprocess
import time


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def _parents():
    listing = subprocess.check_output(["ps", "-e", "-o", "pid=,ppid=,stat="], text=True)
    return {int(pid): int(parent) for pid, parent, state in map(str.split, listing.splitlines()) if state[0] != "Z"}


def alive(pids):
    return set(pids) & _parents().keys()


def with_descendants(pids):
    family, parents = set(pids), _parents()
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    return family


def listening_hosts(pids):
    sockets = subprocess.check_output(["ss", "-Hltnp"], text=True).splitlines()
    ours = [line for line in sockets if set(map(int, re.findall(r"pid=(\d+)", line))) & set(pids)]
    return {line.split()[3].rpartition(":")[0].strip("[]").removeprefix("::ffff:") for line in ours}
