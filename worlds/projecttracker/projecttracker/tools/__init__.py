"""Importing a module registers its tools."""

from projecttracker.tools import browse, comments, issues, labels, people, projects, sql

__all__ = ["browse", "comments", "issues", "labels", "people", "projects", "sql"]
