"""`World` as authors see it, and the instances that it runs."""
