"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "d0da55abb534e3f18ff491091754e5b7cb4d991ff925ac4d76e0c9ac8a6b99a3"
