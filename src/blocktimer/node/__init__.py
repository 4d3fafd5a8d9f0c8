"""The state machine served over HTTP, and its client."""
