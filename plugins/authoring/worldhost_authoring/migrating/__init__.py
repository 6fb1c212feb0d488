"""Moving a fixture's rows into today's schema."""
