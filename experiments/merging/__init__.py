"""From confirmed candidates to one branch that is ready."""
