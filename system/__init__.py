"""Processes, deadlines, the sandbox, snapshots and reading the config."""
