"""Reads a database that an author already has, as a schema and as a fixture's rows."""
