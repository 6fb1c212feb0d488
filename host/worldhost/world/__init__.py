"""What a world declares, and the seal that turns it into a frozen plan."""
