"""SQLite: files, `Db`, change capture, fixtures and the sandbox for agents' SQL."""
