"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "ec1162260fd0bc5ad60ab6f5bf1ba8174aa1548f5f97df7cdda249d75ff2a43e"
