"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "f85dabd461bab61c2ff04d590b9d4b1bfb549e8ef7c679daabbe5c632684a260"
