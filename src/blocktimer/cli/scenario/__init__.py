"""Scenario files: their format, the names in them, and the plan that they become."""
