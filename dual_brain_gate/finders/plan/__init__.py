"""Checking the APIs that a plan names, without a model and without running any code."""
