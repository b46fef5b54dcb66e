"""Each question that runs I/O: its flags, its plan, how it runs, and its answer."""
