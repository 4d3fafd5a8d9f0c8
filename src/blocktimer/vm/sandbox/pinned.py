"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "316a0039d91b9159d1034b3843c22e929949bf220ac9d894a5bda2775e3d0334"
