"""The arithmetic, against the published tables and examples."""

import json
import os
from pathlib import Path

import pytest

# StarWind's Optane table, 4k random reads: IOPS by QD, for 1, 2, 4 and 8 threads.
OPTANE = {
    1: (45061, 93018, 169969, 329122),
    2: (90228, 185013, 334426, 528235),
    4: (206207, 311442, 522387, 587002),
    8: (146632, 389886, 586678, 586956),
    16: (233125, 305204, 526101, 571693),
    32: (144596, 443912, 585933, 584758),
    64: (232987, 304255, 520358, 586612),
    128: (146828, 448596, 581580, 580075),
}
OPTANE_CSV = "threads,qd,iops\n" + "".join(
    f"{threads},{qd},{iops}\n"
    for qd, row in OPTANE.items()
    for threads, iops in zip((1, 2, 4, 8), row, strict=True)
)
CLEAN = "threads,qd,iops,lat_us\n1,1,9000,110.5\n5,16,140000,500.25\n36,16,145000,4000\n"


@pytest.fixture
def analyze(call):
    def run(content, *flags):
        Path("p.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        status, out, err = call("analyze", "p.csv", "--json", *flags)
        return json.loads(out) if status == 0 else (status, err)

    return run


def place(point):
    return point["threads"], point["qd"]


def rounds(values):
    return "threads,qd,round,iops\n" + "".join(
        f"1,1,{n},{10 * n}\n4,8,{n},{value}\n" for n, value in enumerate(values, 1)
    )


def test_the_optane_table_gives_its_authors_choice(analyze):
    found = analyze(OPTANE_CSV)
    places = [place(found[name]) for name in ("min", "mid", "max", "max_prime")]
    assert places == [(1, 1), (4, 2), (8, 4), (8, 128)]
    assert found["steady"] is None
    assert found["max"]["lat_us"] == pytest.approx(32 / 587002 * 1e6)
    assert [place(p) for p in found["outside"]] == [(1, 4), (4, 2), (8, 2), (8, 4)]


def test_the_share_of_the_peak_is_an_option(analyze):
    assert place(analyze(OPTANE_CSV, "--peak-share", "0.85")["max"]) == (8, 2)


def test_the_white_papers_example_in_words(call):
    Path("p.csv").write_text(CLEAN)
    assert "best operating point: T5Q16, 140k IOPS at 0.5 ms" in call("analyze", "p.csv")[1]


@pytest.mark.parametrize(
    ("values", "steady"),
    [
        ((90, 110, 100, 110, 90), True),
        ((95, 97.5, 100, 102.5, 105), True),
        ((0.95, 0.975, 1, 1.025, 1.05), True),
        ((0.9, 1.1, 1, 1.1, 0.9), True),
        ((94, 97, 100, 103, 106), False),
        ((106, 103, 100, 97, 94), False),
        ((100, 100, 125, 100, 100), False),
        ((0, 0, 0, 0, 0), False),
        ((100, 100, 100, 100), None),
        ((400, 200, 100, 100, 100, 100, 100), True),
        ((100, 100, 100, 100, 100, 50), False),
    ],
)
def test_steady_state(analyze, values, steady):
    assert analyze(rounds(values))["steady"] is steady


def test_figures_are_the_windows_averages_and_both_margins_are_given(analyze):
    found = analyze(rounds((900, 500, 94, 97, 100, 103, 106)))
    assert (found["max_prime"]["iops"], found["min"]["iops"]) == (100, 50)
    assert (found["window"]["range"], found["window"]["slope"]) == pytest.approx((0.12, 0.12))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("110.5", "110.500").replace("500.25", "500,25"),
        "Our sweep,,,\n\n" + CLEAN.upper().replace(",", ", ") + ",,,\n",
        CLEAN.replace("lat_us", "Lat (µs)"),
    ],
)
def test_a_table_as_people_save_it(analyze, saved):
    assert analyze(saved) == analyze(CLEAN)


def test_an_empty_latency_column_leaves_it_to_littles_law(analyze):
    assert analyze("threads,qd,iops,lat_us\n2,4,1000,\n")["max"]["lat_us"] == 8000


def test_an_ascii_terminal(streammix):
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert "T5Q16" in streammix("analyze", streammix.write("p.csv", CLEAN), env=env).stdout


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no header with the columns threads, qd, iops"),
        ("threads,qd,iops\n", "no measurements"),
        ("threads,qd,iops\n1,1,fast\n", "line 2: iops 'fast' is not a number"),
        ("threads,qd,iops\n1,1,nan\n", "line 2: iops 'nan' is out of range"),
        ("threads,qd,iops\n1,1\n", "line 2: iops is missing"),
        ("threads,qd,iops\n1,0,5\n", "line 2: qd '0' is not a whole number from 1"),
        ("threads,qd,iops\n1,1,45,061\n", "line 2: 4 cells under 3 columns"),
        ("threads;qd;iops\n1;1;45.061\n", "line 2: iops '45.061' may have decimals or a thou"),
        ('threads,qd,iops\n1,1,"1,500"\n', "; write 1.5000 or 1500"),
        ("threads\tqd\tiops\n1\t1\t1,500\n1\t2\t0,5\n", "line 2: iops '1,500' may have"),
        ('threads,qd,iops\n1,1,"1,234,567"\n', "seems to have a thousands separator"),
        ("threads,qd,iops\n1,1,5\n1,1,6\n", "line 3: T1Q1 is on line 2 already"),
        ("threads,qd,iops,lat_us\n1,1,5,\n1,2,9,7\n", "line 2: lat_us is missing"),
    ],
)
def test_a_bad_table_is_refused_by_line(analyze, content, words):
    status, message = analyze(content)
    assert status == 2
    assert words in message
