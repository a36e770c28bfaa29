"""The command line: Typer and Rich over Study."""
