"""Addresses, hashes, errors and events: the words that every layer shares."""
