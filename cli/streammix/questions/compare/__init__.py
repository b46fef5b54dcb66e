"""compare: whether it got worse."""
