"""What every suite works with."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.jobs import Job
from benchmarks.timing import Timing, time_module


@dataclass(frozen=True)
class Bench:
    scratch: Path
    repeats: int
    cap: float
    small_input: Path | None

    def mine(self, command: str, path: Path, min_count: int, *flags: object, **keywords: Any) -> Timing:
        options = "--input", path, "--min_count", min_count, "--output", self.scratch / "out", "--overwrite"
        return time_module(f"pipelines.{command}", *options, *flags, **keywords)

    def summary(self) -> dict[str, Any]:
        return json.loads((self.scratch / "out" / "summary.json").read_text())

    def race(self, command: str, job: Job, peers: Sequence[str]) -> None:
        """File in, `fimi` out."""
        fimi = command, job.input(), job.min_count, "--output_format", "fimi"
        self.mine(*fimi)  # Fills the kernel cache and the page cache.
        ours = self.mine(*fimi, repeats=self.repeats)
        found = self.summary()["itemsets"]
        print(f"\n{job.title}: {found:,} itemsets\n  {command:18} {ours}", flush=True)
        for peer in peers:
            arguments = peer, job.input(), job.min_count, self.scratch / "peer"
            theirs = time_module("benchmarks.peers", *arguments, repeats=self.repeats, cap=self.cap)
            if theirs.stdout is not None and int(theirs.stdout) != found:
                raise SystemExit(f"{peer} found {int(theirs.stdout):,}, not {found:,}")
            print(f"  {peer:18} {theirs}, {theirs.seconds / ours.seconds:.1f} times as long", flush=True)
