"""From source text to metered bytecode."""
