"""Genesis, transactions, the block state machine, history and replay."""
