"""Loading, metering and running actors."""
