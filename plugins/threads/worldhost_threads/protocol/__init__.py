"""The server's side: recordings in the shapes of the Codex app-server."""
