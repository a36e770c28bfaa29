"""The free checks that stand before any spending."""
