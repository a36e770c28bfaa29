"""The commands that spend, as Prefect flows."""
