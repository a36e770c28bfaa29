"""Reading a study for lists, reports and bundles."""
