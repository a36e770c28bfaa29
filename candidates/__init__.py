"""Branches, builds and gates."""
