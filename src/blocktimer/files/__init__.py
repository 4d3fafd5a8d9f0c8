"""Reading what people write: text, TOML, numbers and genesis files."""
