"""`Chain`: a whole chain in one process, for tests, scripts and the commands."""
