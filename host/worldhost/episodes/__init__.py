"""Episodes: turns, their deadlines, recording and restoring."""
