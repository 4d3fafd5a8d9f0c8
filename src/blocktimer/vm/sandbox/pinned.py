"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "8c56b00d122c0fb656d355828f4bb5546ec906e56e3e99af7b73462b10cd8bc9"
