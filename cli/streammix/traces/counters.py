"""What a reader of counters produces: a log's rates, step by step, in place of single I/Os."""

from dataclasses import dataclass

from streammix.traces.events import Floats


@dataclass(frozen=True)
class Counters:
    """Summed over the devices that count. The rates are a second's, by step and by Op."""

    format: str
    devices: list[str]
    seconds: Floats
    ios: Floats
    bytes: Floats
    depth: Floats | None  # the mean number under way while any is
