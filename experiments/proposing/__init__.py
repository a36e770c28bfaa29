"""What an arm and its proposer may see and do."""
