"""streammix perf-script: prepares SPDK's run_nvmf.py to use the engine and the target."""

import argparse
import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from streammix import native
from streammix.errors import BadInput, RunFailed
from streammix.mixes import Mix
from streammix.perf_script import config as configs
from streammix.perf_script import folder as folders
from streammix.perf_script import labels
from streammix.perf_script import profile as profiles
from streammix.perf_script.config import Config, Json
from streammix.plans import workloads

# What the script's null devices have, by the target's mode.
_NULL_BLOCK_SIZES = {"spdk": 4096, "kernel": 512}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the script's file, with a streammix section")
    add("--out", type=Path, metavar="DIR", help="the folder to prepare (./streammix-perf)")
    add("--spdk", type=Path, metavar="DIR", help="the SPDK tree that has the script")
    parser.set_defaults(out=Path("streammix-perf"))


def run(args: argparse.Namespace) -> int:
    config = configs.read(args.config)
    spdk = _find_spdk(args.spdk, args.config)
    mix, mix_text = _load_mix(config)
    block_size = _block_size(config)
    changes = {
        "general": {"skip_spdk_install": True},
        config.fio_key: _fio_defaults(config) | labels.of_mix(mix, block_size or 1),
    }
    if profile := profiles.load(config):
        profiles.check(config, profile)
        changes["target"] = profiles.target_keys(config, profile)

    # The script's figures get compared with the stock plugin's and the kernel initiator's.
    options = {"nvmf_copy_reads": "1"} | ({"stream_round": "up"} if block_size else {})
    own_fio = str(native.fio().resolve())
    fios = {name: one.fio_bin or own_fio for name, one in config.initiators.items()}
    folder = args.out.resolve()
    try:
        folders.check(folder, config.path)
        folders.write_tree(folder, spdk, profile)
        kit_home = folders.write_kit(folder, mix_text, options | config.section.set, fios)
        changes |= {name: {"fio_bin": str(folders.fio_bin(kit_home, name))} for name in fios}
        written = folders.write_config(folder, _changed(config, changes))
    except OSError as error:
        raise RunFailed(f"cannot prepare {folder}: {error}") from error

    for warning in _warnings(config, mix, block_size, profile):
        print(f"streammix: warning: {warning}", file=sys.stderr)
    print(f"{written} is {config.path} with:", *_differences(config, changes), sep="\n  ")
    print("\nCopy the engine and the mix to each initiator that does not share this folder:")
    for host in dict.fromkeys(one.ip for one in config.initiators.values()):
        login = shlex.join(["ssh", "-l", config.general.username, "--", host])
        print(f"  tar -cP {kit_home} | {login} tar -xP")
    print(f"\nThen, as root:\n  python3 {folder / folders.SCRIPT} -c {written} -r {folder}/results")
    return 0


def _find_spdk(given: Path | None, config: Path) -> Path:
    """Unless given: the tree that holds the configuration, or else the one of our build."""
    places = [given] if given else [*config.resolve().parents, native.engine().with_name("spdk")]
    for place in places:
        if (place / folders.SCRIPT).is_file():
            return place.resolve()
    lack = f"{given} has no" if given else "found no"
    raise BadInput(f"{lack} {folders.SCRIPT}; name SPDK's source tree with --spdk")


def _load_mix(config: Config) -> tuple[Mix, bytes]:
    name = config.section.mix
    try:
        workload = workloads.load(name, config.path.parent / name)
        if workload.kind != "mix" or not workload.mix:
            raise BadInput(f"{name} is a {workload.kind}; the script writes the job, so give a mix")
    except BadInput as error:
        raise BadInput(f"{config.path}: streammix.mix: {error}") from error
    files = [file.data for file in workload.attachments.values()]
    return workload.mix, files[0] if files else f"{name}\n".encode()


def _block_size(config: Config) -> int | None:
    """Of the namespaces, if it can be known here."""
    given = config.section.block_size
    if not config.target.null_block_devices:
        return given
    fixed = _NULL_BLOCK_SIZES[config.target.mode]
    if given not in (None, fixed):
        cause = f"the script's null devices have {fixed}-byte blocks"
        raise BadInput(f"{config.path}: streammix.block_size: {cause}")
    return fixed


def _fio_defaults(config: Config) -> Json:
    """Without these, the script crashes after it has changed the hosts' settings."""
    given = config.keys[config.fio_key]
    return {key: 1 for key in ("num_jobs", "run_num") if given.get(key) is None}


def _changed(config: Config, changes: dict[str, Json]) -> Json:
    keys = config.keys | {name: config.keys[name] | values for name, values in changes.items()}
    del keys["streammix"]
    return keys


def _differences(config: Config, changes: dict[str, Json]) -> Iterator[str]:
    for section, values in changes.items():
        old = config.keys[section]
        for key, value in values.items():
            if old.get(key) != value:
                was = f" (was {json.dumps(old[key])})" if key in old else ""
                yield f"{section}.{key} = {json.dumps(value)}{was}"


def _warnings(config: Config, mix: Mix, block_size: int | None, profile: Json) -> Iterator[str]:
    for stream in mix.streams:
        if block_size and stream.size % block_size:
            size = labels.size_issued(stream, block_size)
            yield f"{stream.name} is rounded up to {size} bytes, for {block_size}-byte blocks"
        elif not block_size and stream.size % 4096:
            yield f"{stream.name} fails on 4096-byte blocks; give streammix.block_size to round it"
    if not config.target.null_block_devices and False in mix.directions:
        yield "the mix writes: the run destroys the data on the target's drives"
    if profile.get("transports") and profiles.transport(config, profile) is None:
        yield f"the profile has no options for the transport in use, {config.general.transport}"
