"""What `/fix` does in each stage of the chain."""
