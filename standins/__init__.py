"""Stand-ins for a model, which test the machinery and are no evidence about a real one."""
