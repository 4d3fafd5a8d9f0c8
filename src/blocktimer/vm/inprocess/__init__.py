"""The executor for development: actors run in this process, metered by rewriting their syntax tree."""
