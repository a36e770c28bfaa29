"""Ready studies and tool presets, as data."""
