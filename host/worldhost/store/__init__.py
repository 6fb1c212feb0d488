"""SQLite: files, `Db`, change capture and fixtures."""
