"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "ff5911838379105170fdcb1dd39f45e1eb6882d87153db2acd25a03253d34ad2"
