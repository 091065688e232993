"""What `/resolve` does in each stage of the chain."""
