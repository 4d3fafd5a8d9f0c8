"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "710533ab1d92e4c2182fb009577f218855342e9dcfc8615af32bd0c19a412239"
