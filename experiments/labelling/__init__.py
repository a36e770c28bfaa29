"""Labelling a study's calls, with its model where it has one."""
