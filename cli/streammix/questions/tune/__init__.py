"""tune: the settings that serve a workload best, and what they gain."""
