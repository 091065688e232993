"""The decisions, checks and wording of `/resolve`."""
