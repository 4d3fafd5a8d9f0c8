"""Reading what people write: text, TOML, numbers, times and genesis files."""
