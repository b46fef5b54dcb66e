"""What to run. Every command that runs I/O makes a plan, and one runner carries it out."""
