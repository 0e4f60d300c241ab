"""The tables of a result, their batches, and the summary."""
