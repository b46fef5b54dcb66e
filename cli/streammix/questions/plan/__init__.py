"""run, sweep, suite and matrix: each is a plan, whose runs are known beforehand."""
