"""A device's ratios, from contents whose truth is known. test/vm/test_capture.py reads a device."""

import numpy as np
import pytest

from streammix.traces import reduction

BLOCKS = 1 << 20
CHANCE = np.random.default_rng(1)
CONTENTS = {
    "all different": np.arange(BLOCKS),
    "three copies of all": np.tile(np.arange(BLOCKS // 4), 3),
    "scattered copies": CHANCE.integers(BLOCKS // 8, size=BLOCKS),
    "half of it a few blocks": np.append(np.arange(BLOCKS // 2), -(np.arange(BLOCKS // 2) % 999)),
}


@pytest.mark.parametrize("name", CONTENTS)
@pytest.mark.parametrize(("share", "width"), [(0.01, 1000), (0.3, 1.5), (1, 1)])
def test_the_bounds_hold_the_number_of_different_blocks(name, share, width):
    pieces = CONTENTS[name].reshape(-1, 16)
    sample = pieces[reduction._chosen(len(pieces), round(share * len(pieces)))]
    fewest, most = reduction._distinct(sample.ravel(), len(sample) / len(pieces))
    assert 0.99 * fewest <= len(np.unique(pieces)) <= 1.01 * most
    assert most <= width * fewest
