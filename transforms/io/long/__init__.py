"""Tables whose rows are brought together into baskets by a key."""
