"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "d39b9b82657089dc7eb0bbf370a750e18e889a6c949b428901e228b45dc15db3"
