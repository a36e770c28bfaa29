"""The strategies that produce candidates."""
