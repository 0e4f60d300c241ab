"""The HTML report: one pass over a result makes a small digest, which a page of charts and tables shows."""
