"""The command line: parse arguments, print, and choose the exit code."""
