"""Accounts, meters, basefees and settlement."""
