"""What each language's formatter rewrites without changing the meaning, as `REWRITES` by node type."""
