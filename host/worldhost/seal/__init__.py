"""A pure function from declarations to a frozen plan."""
