"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "10d9277654746a326ea2d1f1acc3a585ebcb0e29e19fa13e3a5b66f85af19f1c"
