"""A review gate for git: a second model reviews the change, and its findings are run before they count."""

__version__ = "0.1.0"
