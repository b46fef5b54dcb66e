"""`make bench`: the engine against its peers."""
