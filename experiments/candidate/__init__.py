"""The way of one candidate: `screen` gates, replays and designs it, `pairs` runs it, and `results` tells."""
