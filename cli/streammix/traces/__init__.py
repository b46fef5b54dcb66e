"""From block traces, and from other tools' job definitions, to mixes and timelines."""
