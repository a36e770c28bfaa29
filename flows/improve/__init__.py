"""`improve`: the other commands in turn, each only if it is left to do, within one budget."""
