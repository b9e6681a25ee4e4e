"""Files: reading users' input, safe outputs, saved folders and scratch space."""
