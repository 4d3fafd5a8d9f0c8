"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "d176ab6439a2b4e2f0219116dd78d2a83017eeb7b3082e15fa05d0f329d963d7"
