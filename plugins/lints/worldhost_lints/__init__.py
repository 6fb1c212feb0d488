"""`worldhost check`, and the rules that it runs on every world."""
