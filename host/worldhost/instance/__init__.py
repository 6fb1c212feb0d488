"""`World` and `Instance` as users hold them, `ctx`, and the path of a call."""
