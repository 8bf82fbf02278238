"""Checking claims against the code: where they stand, and what their tests show in the sandbox."""
