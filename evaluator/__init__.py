"""Run, record, probe, label, grade and score an attempt."""
