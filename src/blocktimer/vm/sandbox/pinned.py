"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "714335ed7e1cf6d223a45a79dcce415479515c3243d69ec5b26e0e56acf6ffa7"
