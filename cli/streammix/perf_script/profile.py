"""A target profile under the script, whose own RPCs come after it and would undo parts of it."""

from streammix.errors import BadInput, RunFailed, refusing
from streammix.perf_script.config import Config, Json
from streammix.plans.schema import Embedded
from streammix.plans.settings import read_profile
from streammix.plans.source import Source
from streammix.targets.embedded import EmbeddedTarget
from streammix.targets.rpc import RpcError


def load(config: Config) -> Json:
    named = config.section.profile
    if not isinstance(named, str):
        return named or {}
    with refusing(f"{config.path}: streammix.profile"):
        return read_profile(Source(config.path), named)


def check(config: Config, profile: Json) -> None:
    """Asks a target of our own: the script waits for ever for one that refuses to start."""
    place = f"{config.path}: streammix.profile"
    if not isinstance(profile.get("iobuf", {}), dict):
        raise BadInput(f"{place}: iobuf: expected an object")
    with EmbeddedTarget(Embedded(namespace="null")) as target:
        try:
            target.launch(config.cores, profile)
        except RunFailed as error:
            raise RunFailed(
                f"cannot check the profile on target.core_mask {config.target.core_mask}; "
                f"prepare on the target's own host ({error})"
            ) from error
        try:
            target.rpc.call("nvmf_tune_apply", profile=profile)
        except RpcError as error:
            if error.code is None:
                raise
            raise BadInput(f"{place}: {str(error).removeprefix('nvmf_tune_apply: ')}") from error
    if config.target.adq_enable and _socket(config, profile).get("enable_placement_id", 1) != 1:
        raise BadInput(f"{place}: with target.adq_enable the script sets enable_placement_id to 1")


def transport(config: Config, profile: Json) -> Json | None:
    """The profile's options for the transport that the script creates."""
    by_name = {name.lower(): options for name, options in profile.get("transports", {}).items()}
    return by_name.get(config.general.transport.lower())


def _socket(config: Config, profile: Json) -> Json:
    sock = profile.get("sock", {})
    options: Json = sock.get(
        sock.get("default_impl", config.keys["target"].get("sock_impl", "posix")), {}
    )
    return options


def target_keys(config: Config, profile: Json) -> Json:
    """Keys of the script's `target` section that make it repeat a checked profile's values."""
    iobuf, options = profile.get("iobuf", {}), transport(config, profile) or {}
    scheduler = {"name": "dynamic", **profile["scheduler"]} if "scheduler" in profile else {}
    keys = {
        "sock_impl": profile.get("sock", {}).get("default_impl"),
        "zcopy_settings": _socket(config, profile).get("enable_zerocopy_send_server"),
        "iobuf_small_pool_count": iobuf.get("small_pool_count"),
        "iobuf_large_pool_count": iobuf.get("large_pool_count"),
        "scheduler_settings": scheduler.get("name"),
        "scheduler_core_limit": scheduler.get("core_limit"),
        "max_queue_depth": options.get("max_queue_depth"),
        "num_shared_buffers": options.get("num_shared_buffers"),
        "dif_insert_strip": options.get("dif_insert_or_strip"),
        "num_cqe": options.get("num_cqe"),
    }
    return {key: value for key, value in keys.items() if value is not None}
