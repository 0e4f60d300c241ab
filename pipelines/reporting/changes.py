"""Says of each row of a scored result whether it rose, fell or failed on the new baskets."""

from typing import Any

import numpy as np
import pyarrow as pa

TRENDS = ("rose", "steady", "fell", "failed", "untested")

# A smaller difference between two shares arises by chance about 19 times in 20.
_STANDARD_ERRORS = 2


def with_changes(batch: pa.RecordBatch, summary: dict[str, Any]) -> pa.RecordBatch:
    """Adds `trend`, `change` and `z_score`. They compare a rule's confidence, or an itemset's support."""
    is_rules = "antecedent" in batch.schema.names
    measure = "confidence" if is_rules else "support"
    count, saved_count, now, before = (
        batch[name].to_numpy() for name in ("count", "saved_count", measure, f"saved_{measure}")
    )
    trials = batch["antecedent_count"].to_numpy() if is_rules else np.full(len(batch), summary["baskets"])
    z_scores = _z_scores(count, trials, saved_count, before)
    failed = count == 0
    if is_rules:
        failed |= now < (summary["options"].get("min_confidence") or 0)
        failed |= (batch["lift"].to_numpy() <= 1) & (batch["saved_lift"].to_numpy() > 1)
    cases = {
        "untested": trials == 0,
        "failed": failed,
        "rose": z_scores >= _STANDARD_ERRORS,
        "fell": z_scores <= -_STANDARD_ERRORS,
    }
    trends = pa.array(TRENDS).take(np.select([*cases.values()], [*map(TRENDS.index, cases)], TRENDS.index("steady")))
    added = {"trend": trends, "change": now - before, "z_score": z_scores}
    return pa.record_batch([*batch.columns, *added.values()], [*batch.schema.names, *added])


def _z_scores(count: np.ndarray, trials: np.ndarray, saved_count: np.ndarray, saved_share: np.ndarray) -> np.ndarray:
    """The two-proportion z-test: the difference between the new share and the saved one, in standard errors."""
    with np.errstate(divide="ignore", invalid="ignore"):
        # If the saved result was itself scored, a count may be 0. Its trials are then taken to equal the new ones.
        saved_trials = np.where(saved_count > 0, np.round(saved_count / saved_share), trials)
        pooled = (count + saved_count) / (trials + saved_trials)
        difference = count / trials - saved_share
        error = np.sqrt(pooled * (1 - pooled) * (1 / trials + 1 / saved_trials))
        return np.where(difference == 0, 0, difference / error)
