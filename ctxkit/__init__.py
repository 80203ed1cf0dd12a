"""Where a coding agent's tokens and money go, and what to change first."""

__version__ = "0.1.0"
