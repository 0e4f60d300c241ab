"""Starts and reads the JVMs: Beam's job server, and the settings that it shares with standalone clusters."""
