"""The embedded stack. Nothing that is deployed imports it."""
