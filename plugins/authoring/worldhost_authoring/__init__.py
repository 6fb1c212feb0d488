"""Tools for authors: scaffolds, fixtures, the manual and the pytest plugin."""
