"""The adapter for SPDK's scripts/perf/nvmf/run_nvmf.py, which has no hook of its own."""
