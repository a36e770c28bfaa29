"""Frozen types for the words of the design and for the config. No I/O."""
