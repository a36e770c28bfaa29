"""Find out why AI agents fail with a command-line tool, and prove which change fixes it."""
