"""A discussion as the agents read it. Nothing here knows a platform."""
