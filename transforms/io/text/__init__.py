"""Files with a basket on each line."""
