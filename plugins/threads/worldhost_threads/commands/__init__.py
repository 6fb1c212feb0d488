"""`read`, `release`, `episodes` and `replay`."""
