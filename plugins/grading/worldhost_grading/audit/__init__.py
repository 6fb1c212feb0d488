"""`worldhost audit`: testing each scenario's grader with variations of its reference solution."""
