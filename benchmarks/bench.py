"""What every suite works with."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import jobs
from benchmarks.jobs import Job, Task
from benchmarks.standings import Standing
from benchmarks.timing import USUAL, Conditions, ProcessError, Timing, time_module

# A peer that wants more than the machine has should fail alone.
_PEER_MEMORY_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 9 // 10
_OUT_OF_MEMORY = "MemoryError", "memory allocation of"


class Case(NamedTuple):
    """A case that is set beside peers returns how it stands."""

    title: str
    run: Callable[[], Standing | None]


Cases = Iterator[Case]


class Measure(NamedTuple):
    """`found` counts itemsets, rules or rows. It is None for a process that was stopped."""

    timing: Timing
    found: int | None

    @property
    def seconds(self) -> float:
        return self.timing.seconds


class Peer(NamedTuple):
    """One of `benchmarks.peers`, or with a `holder` one of `benchmarks.calls`."""

    name: str
    confidence: float | None = None
    holder: str | None = None

    def module_and_arguments(self, task: Task, output: Path) -> tuple[Any, ...]:
        shared = self.name, task.path, task.min_count
        if self.holder:
            return "benchmarks.calls", *shared, self.holder
        return "benchmarks.peers", *shared, output, *([self.confidence] if self.confidence else [])


def peers(*names: str) -> list[Peer]:
    return [Peer(name) for name in names]


def show(name: str, figures: object) -> None:
    print(f"  {name:26} {figures}", flush=True)


def check_count(name: str, found: int | None, expected: int | None) -> None:
    if found is not None and found != expected:
        raise ValueError(f"{name} found {found:,}, not {expected:,}")


def layout_options(layout: str) -> dict[str, str]:
    return {"basket_column": "order", "item_column": "product"} if layout == "long" else {"layout": layout}


@dataclass(frozen=True)
class Bench:
    scratch: Path
    repeats: int = 1
    cap: float = 90
    scale: float = 1
    no_peers: bool = False
    every_peer: bool = False
    fimi_folder: Path | None = None
    baseline: Path | None = None
    _peer_measures: dict[tuple[Peer, Task], Measure] = field(default_factory=dict)
    _start_ups: dict[str, float] = field(default_factory=dict)

    @property
    def output(self) -> Path:
        return self.scratch / "out"

    def task(self, job: Job) -> Task:
        """Also reads the input, so that whoever runs first does not pay for the disk."""
        task = job.scaled(self.scale).task()
        with task.path.open("rb") as file:
            while file.read(1 << 20):
                pass
        return task

    def fimi_task(self, name: str, min_count: int, stand_in: Job) -> Task:
        return Task(self.fimi_folder / name, min_count) if self.fimi_folder else self.task(stand_in)

    def summary(self) -> dict[str, Any]:
        return json.loads((self.output / "summary.json").read_text())

    def command(self, name: str, *flags: object, conditions: Conditions = USUAL) -> Measure:
        """Runs a command into `output`, and counts the last table that it makes."""
        shutil.rmtree(self.output, ignore_errors=True)
        flags = *flags, "--output", self.output, "--overwrite"
        timing = time_module(f"pipelines.{name}", *flags, repeats=self.repeats, conditions=conditions)
        if timing.stdout is None:
            raise TimeoutError(f"{name} {' '.join(map(str, flags))} was stopped after {conditions.cap:g} s")
        summary = self.summary()
        if summary.get("eclat_from_length"):
            raise ValueError("Apriori handed the job over to Eclat")
        last = "rules" if "--min_confidence" in flags else "itemsets"
        table = {"recommend": "recommendations", "evaluate": "input_baskets"}.get(name, last)
        return Measure(timing, summary[table])

    def mine(self, task: Task, *flags: object, command: str = "mreclat", conditions: Conditions = USUAL) -> Measure:
        layout = [f"--{name}={value}" for name, value in layout_options(task.layout).items() if value != "baskets"]
        flags = "--input", task.path, "--min_count", task.min_count, *layout, *flags
        return self.command(command, *flags, conditions=conditions)

    def beside_baseline(self, ours: Measure, task: Task, *flags: object) -> None:
        """Runs the same job in another checkout, if one was named."""
        if self.baseline:
            theirs = self.mine(task, *flags, conditions=Conditions(root=self.baseline))
            show("baseline", f"{theirs.timing}, {theirs.seconds / ours.seconds:.2f} times as long")
            check_count("The baseline", theirs.found, ours.found)

    def keep_result(self) -> Path:
        """Moves the last result out of the next one's way."""
        shutil.rmtree(kept := self.scratch / "kept", ignore_errors=True)
        return self.output.rename(kept)

    def counted(self, module: str, *arguments: object, repeats: int = 1, conditions: Conditions = USUAL) -> Measure:
        """Runs a module that prints a count, and then its own seconds if only a part of it is to be timed."""
        timing = time_module(module, *arguments, repeats=repeats, conditions=conditions)
        if timing.stdout is None:
            return Measure(timing, None)
        found, *seconds = timing.stdout.split()
        return Measure(timing._replace(seconds=float(seconds[0])) if seconds else timing, int(found))

    def start_up(self, interface: str = "command", run: Callable[[Job], Measure] | None = None) -> float:
        """The seconds that an interface takes over next to no data."""
        if interface not in self._start_ups:
            aside = replace(self, scratch=self.scratch / "start_up", repeats=1)  # Leaves the last result in place.
            measures = [run(jobs.TINY) if run else aside.mine(jobs.TINY.task()) for _ in range(3)]
            self._start_ups[interface] = min(measure.seconds for measure in measures)
        return self._start_ups[interface]

    def race(self, job: Job, rivals: Sequence[Peer], *flags: object, command: str = "mreclat") -> Standing | None:
        task = self.task(job)
        ours = self.mine(task, *flags, command=command)
        show(command, f"{ours.timing}, found {ours.found:,}")
        if command == "mreclat":
            self.beside_baseline(ours, task, *flags)
        return self.beside(task, ours, rivals)

    def beside(
        self, task: Task, ours: Measure, rivals: Sequence[Peer], start_up: Callable[[], float] | None = None
    ) -> Standing | None:
        """Runs each peer once. Unless `every_peer`, one is stopped when it can no longer be the quickest."""
        timings: dict[str, Timing] = {}
        for peer in () if self.no_peers else rivals:
            # The cap is on a whole process, so a call that is timed alone cannot be cut short fairly.
            to_beat = [] if self.every_peer or peer.holder else [timing.seconds for timing in timings.values()]
            if (theirs := self._peer(peer, task, min([self.cap, *to_beat]))) is None:
                show(peer.name, "ran out of memory")
                continue
            timing = timings[peer.name] = theirs.timing
            show(peer.name, f"{timing}, {timing.over}{timing.seconds / ours.seconds:.1f} times as long")
            check_count(peer.name, theirs.found, ours.found)
        if not timings:
            return None
        name, best = min(timings.items(), key=lambda entry: (entry[1].stdout is None, entry[1].seconds))
        return Standing(ours.seconds, (start_up or self.start_up)(), name, best)

    def _peer(self, peer: Peer, task: Task, cap: float) -> Measure | None:
        known = self._peer_measures.get((peer, task))
        if known is None or (known.found is None and known.seconds < cap):
            (output := self.scratch / "peer").unlink(missing_ok=True)
            conditions = Conditions(cap, _PEER_MEMORY_BYTES)
            try:
                known = self.counted(*peer.module_and_arguments(task, output), conditions=conditions)
            except ProcessError as error:
                if any(sign in str(error) for sign in _OUT_OF_MEMORY):
                    return None
                raise
            self._peer_measures[peer, task] = known
        return known
