"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "e7933453effbd4eba478ce1a02696e0a193baae39ab6bd3900bcc96c1f28a800"
