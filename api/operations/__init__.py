"""The parts of `Study`, a file for each job."""
