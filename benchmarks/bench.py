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

    def race(
        self, command: str, job: Job, peers: Sequence[str], *flags: object, confidence: float | None = None
    ) -> None:
        """File in, `fimi` out. With a `confidence`, it is rules that are counted, and they go to Parquet."""
        table, rule_arguments = ("itemsets", ()) if confidence is None else ("rules", (confidence,))
        output = ("--min_confidence", confidence) if rule_arguments else ("--output_format", "fimi")
        arguments: Any = command, job.input(), job.min_count, *output, *flags
        self.mine(*arguments)  # Fills the kernel cache and the page cache.
        ours, summary = self.mine(*arguments, repeats=self.repeats), self.summary()
        if summary.get("eclat_from_length"):
            raise SystemExit(f"Apriori handed {job.title} over to Eclat")
        title = " ".join(map(str, [job.title, *(output if rule_arguments else ()), *flags]))
        print(f"\n{title}: {summary[table]:,} {table}\n  {command:22} {ours}", flush=True)
        for peer in peers:
            peer_arguments = peer, job.input(), job.min_count, self.scratch / "peer", *rule_arguments
            theirs = time_module("benchmarks.peers", *peer_arguments, repeats=self.repeats, cap=self.cap)
            if theirs.stdout is not None and int(theirs.stdout) != summary[table]:
                raise SystemExit(f"{peer} found {int(theirs.stdout):,}, not {summary[table]:,}")
            print(f"  {peer:22} {theirs}, {theirs.seconds / ours.seconds:.1f} times as long", flush=True)
