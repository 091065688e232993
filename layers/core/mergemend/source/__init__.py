"""What a file is, and what its text means: parsers and path classes."""
