"""Episodes as threads: the Codex app-server protocol, and the commands that read recordings."""
