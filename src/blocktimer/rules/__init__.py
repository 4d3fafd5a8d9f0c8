"""The protocol as data: one frozen value for each version, and the parameters that governance sets."""
