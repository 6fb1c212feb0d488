"""Live episodes for every transport: capacity, scheduling, deadlines and recording."""
