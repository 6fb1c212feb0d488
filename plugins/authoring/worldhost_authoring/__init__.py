"""Tools for authors: scaffolds, fixtures, the manual and the pytest plugin."""

# An error that passes through a command here is reported at the line of the author who caused it.
__worldhost_library__ = True
