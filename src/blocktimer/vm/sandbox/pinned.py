"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "0cfe01cb8c7586844edd60d7843c83edfad3ce1e3ff862054350dbd21df109d4"
