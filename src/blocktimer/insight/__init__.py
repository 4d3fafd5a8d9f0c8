"""Read-only answers about a chain. Nothing here is consensus, and nothing changes state."""
