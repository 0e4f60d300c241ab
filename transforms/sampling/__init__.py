"""The route for data of any size: MREclat proposes on a sample, and counting verifies on every basket."""
