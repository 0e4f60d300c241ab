"""The command line: options, exit statuses, and what the terminal shows."""
