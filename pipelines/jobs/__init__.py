"""The graph of each job, from its input to its result folder."""
