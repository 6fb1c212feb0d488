"""Scenarios and expectations: pure functions from a diff, a call log and a `Db` to a grade."""
