"""What a forge offers mergemend, and its implementations."""
