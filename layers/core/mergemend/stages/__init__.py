"""The table of stages, the step from one to the next, and the stages that are the same for every command."""
