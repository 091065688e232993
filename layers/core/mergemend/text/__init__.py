"""Lines, diffs, and the cleaning that keeps untrusted text as text."""
