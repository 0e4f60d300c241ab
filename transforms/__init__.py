"""Reusable Beam transforms for frequent itemset mining."""
