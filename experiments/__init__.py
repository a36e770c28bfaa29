"""What a study does and decides: its attempts, candidates, budgets and merges. No Prefect here."""
