"""The decisions, checks and wording of `/fix`."""
