"""Baskets as blocks, and the counts of their items, pairs and given itemsets."""
