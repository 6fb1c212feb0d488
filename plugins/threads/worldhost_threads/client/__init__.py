"""The client's side, for a worldhost server, a Codex app-server or a data folder."""
