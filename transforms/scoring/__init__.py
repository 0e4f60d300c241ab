"""Counting the itemsets and rules of a result on other baskets."""
