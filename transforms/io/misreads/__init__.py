"""Refuses input that the options would misread into plausible, wrong counts. `checks` has the table of signs."""
