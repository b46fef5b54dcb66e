"""What would make an answer untrue or misleading if it were left out."""

from msgspec import Struct


class Doubt(Struct, frozen=True):
    """`text` is a clause that can follow "but" in the answer's sentence."""

    kind: str
    text: str
