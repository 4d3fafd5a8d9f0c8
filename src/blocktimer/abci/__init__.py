"""The ledger as a CometBFT application, and a validator network on one machine. Needs the `node` extra."""
