"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "9812b2aacfbd15f596c739600d5076638a3addfd2be1140f755ee7f6bb996fad"
