"""Analysis into frequency bands, and synthesis from masked bands."""
