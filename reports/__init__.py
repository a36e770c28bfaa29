"""Pages, tables and exports."""
