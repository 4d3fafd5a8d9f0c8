"""What metered code calls while it runs: guarded operators, builtins and modules."""
