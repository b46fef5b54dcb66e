"""Many results of one test, over time: whether a figure changed, and when."""
