"""Drafting a study for a tool that we have never seen."""
