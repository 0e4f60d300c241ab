"""The four transforms of the MREclat paper, and the plan that they share."""
