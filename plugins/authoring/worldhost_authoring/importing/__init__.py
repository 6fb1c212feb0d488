"""Reads exports, as people really save them, into the tables of a fixture."""
