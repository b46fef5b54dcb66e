"""Where the things under test are. STREAMMIX_BUILD chooses a variant, such as build/asan."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STREAMMIX_BUILD", ROOT / "build"))
TEMPLATES = ROOT / "job_templates"

FIO = BUILD / "fio"
ENGINE = BUILD / "fio-streammix.so"
TARGET = BUILD / "bin/streammix_tgt"
CLI = BUILD / "bin/streammix"
SLOW_EXIT = BUILD / "slow_exit.so"

SPDK = BUILD / "spdk"
STOCK_TARGET = SPDK / "build/bin/nvmf_tgt"
RPC_PY = SPDK / "scripts/rpc.py"


def spdk_is_since(version):
    return (SPDK / "VERSION").read_text() >= version


def bundle(suffix):
    """An archive of `make bundle` or `make image`, or with no suffix the folder that they hold."""
    (folder,) = BUILD.glob("bundle/streammix-*")
    return BUILD / f"{folder.name}{suffix}" if suffix else folder
