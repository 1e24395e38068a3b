"""What `check` and the start of a run tell the user, with nothing fitted."""
