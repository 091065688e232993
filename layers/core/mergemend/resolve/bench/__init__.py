"""Replays past conflicted merges, and compares mergemend with what people committed."""
