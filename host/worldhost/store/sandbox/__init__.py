"""Running SQL that nobody vouches for, within bounds on what it reaches and what it costs."""
