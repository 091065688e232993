"""The decisions, checks and wording of `/review`."""
