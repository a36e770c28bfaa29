"""Making attempts for a command that spends: its lock, its budget and its workers."""
