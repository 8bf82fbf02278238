"""Runs in the sandbox under the project's interpreter (3.8 or later), so it imports nothing of the gate's.

The runner copies this package to a folder of its own and adds plan.json. One line is appended to
results.jsonl as each test ends, so a time limit loses no result.
"""
