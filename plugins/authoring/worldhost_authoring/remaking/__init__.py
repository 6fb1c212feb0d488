"""What a fixture remembers of how it was made, and putting new fixtures in place of old."""
