"""The parts of benchmarks/quality.py and benchmarks/regressions.py."""
