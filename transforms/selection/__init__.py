"""Which itemsets to keep: targets, required items and the top k."""
