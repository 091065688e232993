"""Model access, tools, the evaluator loop and external commands, for any command."""
