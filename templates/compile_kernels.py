"""Fills the image's kernel cache by running small jobs. Workers compile any kernel that these miss."""

import random
import sys
import tempfile
from pathlib import Path

from pipelines import apriori, evaluate, mreclat, recommend, score

_JOBS = (
    (mreclat, "--count_only --groups=5 --balance=paper"),
    (mreclat, "--output_format=fimi --target=generators --top_k=100"),
    (mreclat, "--output_format=jsonl --min_confidence=0.5"),
    (apriori, "--output_format=csv --min_confidence=0.5 --max_consequent_length=0 --prune_redundant"),
    (mreclat, "--min_support=10% --memory=64K"),  # Takes the route through a sample.
    (mreclat, "--min_confidence=0.5"),
)


def _baskets() -> str:
    """A few items are in most baskets and many are in few, so that both the dense and the sparse kernels run."""
    rng = random.Random(0)
    patterns = [rng.sample(range(8, 2000), 4) for _ in range(400)]
    baskets = (rng.sample(range(8), 5) + rng.choice(patterns) for _ in range(5000))
    return "".join(" ".join(f"é{item}" for item in basket) + "\n" for basket in baskets)


def _lines() -> str:
    baskets = enumerate(map(str.split, _baskets().splitlines()))
    return "shop,order,item\n" + "".join(f"{order % 9},{order},{item}\n" for order, items in baskets for item in items)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        source, result = Path(scratch, "baskets.dat"), Path(scratch, "result")
        source.write_text(_baskets(), encoding="utf-8")
        mining = [f"--input={source}", "--min_count=8", f"--output={result}", "--overwrite"]
        statuses = [command.run([*mining, *flags.split()]) for command, flags in _JOBS]
        statuses += [command.run([f"--rules={result}", f"--input={source}"]) for command in (recommend, evaluate)]
        statuses.append(score.run([f"--result={result}", f"--input={source}"]))
        (lines := Path(scratch, "lines.csv")).write_text(_lines(), encoding="utf-8")
        long = "--basket_column=order --item_column=item --segment_column=shop --min_count=8 --min_confidence=0.5"
        return max(*statuses, mreclat.run([f"--input={lines}", *long.split()]))


if __name__ == "__main__":
    sys.exit(main())
