"""mergemend. Every module is internal: docs/compatibility.md lists the public surface."""

__version__ = "0.1.0"
