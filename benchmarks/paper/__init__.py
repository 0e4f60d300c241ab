"""The experiments of the MREclat paper, at the scale of one machine."""
