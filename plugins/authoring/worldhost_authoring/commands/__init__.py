"""The `new`, `fixture` and `docs` commands."""
