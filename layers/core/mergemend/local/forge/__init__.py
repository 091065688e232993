"""A stateful forge on loopback, over real git repositories."""
