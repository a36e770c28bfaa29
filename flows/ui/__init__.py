"""The Prefect server and its UI."""
