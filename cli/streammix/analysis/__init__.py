"""The arithmetic of the published methods. Pure functions: no process and no file."""
