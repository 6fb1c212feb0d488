"""Hook specs, discovery and config."""
