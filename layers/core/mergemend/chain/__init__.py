"""What stages are written with: the run, its states, its services and artifacts, and the steps that commands share."""
