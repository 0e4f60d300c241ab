"""Mining each segment, key or window as a data set of its own."""
