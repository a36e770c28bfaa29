"""The commands, a file for each category. Importing one declares them."""

from tooltrial.cli.commands import experiment, measure, meta, results, skill, study  # noqa: F401
