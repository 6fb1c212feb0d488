"""What a task is, how it is solved and what a grade holds. Plugins do the judging."""
