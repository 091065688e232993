"""What the stages of every command share: the run's state, its artifacts, its locks, its tokens and its comments."""
