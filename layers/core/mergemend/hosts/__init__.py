"""The hosts, each of which gives the stages their services and takes a run from state to state."""
