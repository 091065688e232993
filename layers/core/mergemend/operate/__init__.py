"""Working with a deployed stack from an operator's machine."""
