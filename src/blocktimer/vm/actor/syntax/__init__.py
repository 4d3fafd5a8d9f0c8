"""What an actor's source says before it runs: whether it parses, its style and its handlers."""
