"""The hash of the guest that this release builds. `make guest` writes this file."""

CURRENT = "d94a44ac9ac135c7ffdb9247fcd2f798e4dcdee015cd37dccde14cf8bd18b86f"
