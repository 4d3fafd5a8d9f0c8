"""A deterministic timer and scheduling engine for chains."""
