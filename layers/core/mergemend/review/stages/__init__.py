"""What `/review` does in each stage of the chain."""
