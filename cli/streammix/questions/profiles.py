"""A recommended setting, as a file for nvmf_tune_apply."""

import msgspec

from streammix import units
from streammix.plans.schema import Profile


def text(changes: Profile, description: str, cores: int | None) -> str:
    if cores:
        description += f". The target must be started on {units.plural(cores, 'core')}"
    encoded = msgspec.json.encode({"format": 1, **changes, "description": description})
    return msgspec.json.format(encoded, indent=2).decode() + "\n"
