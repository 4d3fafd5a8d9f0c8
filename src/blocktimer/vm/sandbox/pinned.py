"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "eb7d48c7a3253ff0c6da6432f5395cdb4a2d7a27d1b883ed2860852a75d088d3"
