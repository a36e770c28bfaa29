"""Results, in SQLite."""
