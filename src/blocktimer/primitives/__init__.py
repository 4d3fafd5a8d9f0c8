"""Addresses, hashes, errors, events and parameters: the words that every layer shares."""
