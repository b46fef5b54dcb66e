"""The other end: where I/O goes, the embedded target, tuning and core use."""
