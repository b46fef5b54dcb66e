"""streammix-rpc: SPDK's rpc.py with our plugin loaded, for machines without an SPDK tree."""

import runpy
import sys


def main() -> None:
    sys.argv[1:1] = ["--plugin", "streammix_rpc"]
    runpy.run_module("spdk.spdk_rpc")["main"]()
