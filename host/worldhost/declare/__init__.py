"""Tools, strict arguments, results, and the shapes of middleware and hooks."""
