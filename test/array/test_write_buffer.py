"""What a curve takes for the sustained rate, on a buffer that is computed in place of run."""

from types import SimpleNamespace as Fake

import pytest

from streammix.questions.curve import peak

MEDIA_IOPS, GAP_S = 1000, 0.8


class Buffered:
    """Reads and writes share the media. Between two runs the buffer drains for GAP_S."""

    def __init__(self, buffer_s, write_share):
        self.size = self.room = buffer_s * MEDIA_IOPS
        self.runs = Fake(
            writes=True,
            workload=Fake(kind="trace"),
            test=Fake(qd=[32]),
            with_full_queue=lambda is_long=False: (write_share, 5 if is_long else 3),
            to_saturate=lambda is_brief=False: (1, 2 if is_brief else 30),
        )

    def measure(self, test, qd, *_):
        share, seconds = test
        self.room = min(self.room + GAP_S * MEDIA_IOPS, self.size)
        ios = MEDIA_IOPS * seconds + self.room
        if share < 1:
            ios = min(ios, MEDIA_IOPS * seconds / (1 - share))
        self.room -= ios - MEDIA_IOPS * seconds
        return Fake(
            load=Fake(threads=1, qd=qd),
            hosts=[],
            wire_qd=qd,
            runtime_s=seconds,
            total=Fake(ios=ios, iops=ios / seconds),
            streams=[Fake(pattern="write", ios=share * ios)],
            drift=Fake(late_iops=MEDIA_IOPS),
        )


@pytest.mark.parametrize("write_share", [0.1, 0.5, 1])
@pytest.mark.parametrize("buffer_s", [0, 2, 20])
def test_the_sustained_rate_is_the_medias(buffer_s, write_share):
    array = Buffered(buffer_s, write_share)
    found = peak.find(array.runs, array.measure, lambda *_: True)
    assert (found.sustained_iops or found.iops) == pytest.approx(MEDIA_IOPS, rel=0.01)
    assert (found.sustained_iops is None) == (buffer_s == 0)


def test_a_peak_that_was_measured_too_low_does_not_hide_the_buffer():
    array = Buffered(20, 0.5)

    def disturbed(test, qd, role, _):
        point = array.measure(test, qd)
        if role == "peak":
            point.total.iops /= 4
        return point

    found = peak.find(array.runs, disturbed, lambda *_: True)
    assert found.sustained_iops == pytest.approx(MEDIA_IOPS, rel=0.01)
