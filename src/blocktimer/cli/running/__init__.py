"""Running a plan on a chain, and telling what happened."""
