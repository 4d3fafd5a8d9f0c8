"""The files that a network starts from: each node's keys and settings, and the genesis that they share."""
