"""One module for each function of the stack. What differs by command is in that command's own `stages` package."""
