"""Files as people bring them give the clean file's result, or the file, the line and the cause."""

import random
import re

import pytest

from traces import writers as w

IOS = w.workload(150)
pytestmark = pytest.mark.usefixtures("tiny_buffers")


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def reordered(change):
    def reorder(text):
        lines = text.splitlines(keepends=True)
        start = int(text[0].isalpha())
        return "".join(lines[:start] + change(lines[start:]))

    return reorder


ANY_TEXT = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "upper": str.upper,
    "lower": str.lower,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "no last newline": str.rstrip,
    "title": lambda text: "Trace of März, 2024\n\n".encode("cp1252") + text.encode(),
    "comments": each_line(lambda line: line + "\n# 1,2,3"),
    "reversed": reordered(lambda lines: lines[::-1]),
    "shuffled": reordered(lambda lines: random.Random(1).sample(lines, len(lines))),
}
ONLY_CSV = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "excel hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted and padded": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "empty columns": each_line(lambda line: line + ",,"),
    "empty first column": each_line(lambda line: "," + line),
    "empty rows": each_line(lambda line: line + "\n,,,,,"),
}
CSV = {"msr": w.msr, "systor": w.systor, "own": w.own_csv}
LOGS = {
    "biosnoop": w.biosnoop,
    "iolog": w.iolog,
    "blkparse": lambda i: w.blkparse(w.block_events(i)),
}
CASES = [(f, v) for f in CSV for v in ANY_TEXT | ONLY_CSV] + [
    (f, v) for f in LOGS for v in ANY_TEXT
]


@pytest.mark.parametrize(("name", "variant"), CASES)
def test_the_result_is_that_of_the_clean_file(importer, monkeypatch, name, variant):
    monkeypatch.setattr("streammix.traces.formats.source.CHUNK_BYTES", 6001)
    text = (CSV | LOGS)[name](IOS)
    found = importer((ANY_TEXT | ONLY_CSV)[variant](text), "--step", "100ms")
    assert (found["counts"], found["seconds"]) == (w.streams(IOS), pytest.approx(IOS[-1].us / 1e6))
    if name != "iolog":
        assert found["qd"]["max"] == max(w.depths(IOS, 100_000))
    assert all("taken as a title" in warning for warning in found["warnings"])


@pytest.mark.parametrize(
    ("clean", "saved"),
    [
        ("1538323200,8,128,1,7\n", "1.538323200E+09,8,128,1,7\n"),
        ("100,hm,0,Write,512,2048,28\n", "100.0,hm,0.0,Write,512.0,2048.0,28.0\n"),
    ],
)
def test_whole_numbers_that_were_saved_as_floats(importer, clean, saved):
    one, other = importer(clean), importer(saved)
    assert all(one[key] == other[key] for key in ("source", "streams", "span"))


def test_blanks_as_separators_and_a_repeated_header(importer):
    text = w.systor(IOS[:70]) + w.systor(IOS[70:])
    assert importer(text.replace(",", "   "))["counts"] == w.streams(IOS)


def test_a_line_break_in_a_quoted_cell_keeps_the_line_numbers_right(importer):
    text = w.own_csv(IOS).replace(",x\n", ',"two\nlines, 1"\n')
    assert importer(text)["counts"] == w.streams(IOS)
    message = importer.refusal(text + "db,4,8,look,1,sd0,1,x\n")
    assert f"trace:{2 * len(IOS) + 2}: the operation 'look'" in message


def test_an_unpaired_quote_swallows_no_rows(importer):
    assert importer(w.own_csv(IOS).replace(",x\n", ',"3.5 inch\n', 1))["counts"] == w.streams(IOS)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.5,0.1,X,0,0,512", "the operation 'X' is not read, write, trim or flush"),
        ("1.5,0.1,R,0,0", "the size is missing"),
        (",0.1,R,0,0,512", "the time is missing"),
        ("1.5,0.1,R,0,-512,512", "the offset '-512' is negative"),
        ("1.5,0.1,R,0,1.18554E+10,512", "the offset '1.18554E+10' has lost digits"),
        ("1.5,0.1,R,0,0,4.096", "the size '4.096' seems to have a thousands separator"),
        ("1.5,0.1,R,0,0,99999999999", "the size '99999999999' is too large"),
        ("1.5,0.1,R,0,99999999999999999999,512", "the offset '99999999999999999999' is too large"),
        ("#VALUE!,0.1,R,0,0,512", "the time '#VALUE!' is not a number"),
        ("nan,0.1,R,0,0,512", "the time 'nan' is not a number"),
        ("1.5,soon,R,0,0,512", "the latency 'soon' is not a number"),
        ("1.5,0.1,R,0,0,4,096", "the row has more than 6 cells"),
    ],
)
def test_a_bad_row_is_named_or_on_request_counted(importer, row, cause):
    lines = w.systor(IOS).splitlines()
    text = "\n".join(["A title", "", *lines[:100], "", row, *lines[100:], ""])
    assert f"trace:104: {cause}" in importer.refusal(text)
    found = importer(text, "--skip-bad-rows")
    assert (found["counts"], found["skipped"]) == (w.streams(IOS), {"bad rows": 1})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (
            "1,500;R;0;512",
            "may have decimals or a thousands separator; write 1.5000 or 1500",
        ),
        ('"0,5",R,0,512', "'0,5' has a decimal comma, though commas separate the fields"),
    ],
)
def test_a_comma_that_is_no_sure_decimal_mark(importer, row, cause):
    header = "time_ms;op;offset;size" if ";" in row else "time_ms,op,offset,size"
    assert cause in importer.refusal(f"{header}\n{row}\n")


def test_a_bad_first_row_is_no_title(importer):
    assert "trace:1: the operation 'Rd?'" in importer.refusal("1,web,0,Rd?,0,512,1\n" + w.msr(IOS))


@pytest.mark.parametrize("name", LOGS)
def test_a_strange_line_in_a_log_is_named(importer, name):
    lines = LOGS[name](IOS).splitlines(keepends=True)
    message = importer.refusal("".join([*lines[:90], "what?\n", *lines[90:]]))
    assert "trace:91: 'what?' is no line of" in message


@pytest.mark.parametrize(
    ("text", "cut", "args"),
    [
        (w.msr(IOS), 20, ()),
        (w.systor(IOS), 2, ()),
        (w.tencent(IOS), 8, ()),
        (w.alibaba(IOS), 4, ("--columns", "device,op,offset,size,time:us")),
        (w.biosnoop(IOS[:-1]) + w.biosnoop(IOS[-1:]), 12, ()),
        (w.blkparse(w.block_events(IOS, "D")), 18, ()),
        (w.iolog(IOS).rsplit("\n", 2)[0] + "\n", 2, ()),
    ],
    ids=range(7),
)
def test_a_cut_off_last_record_is_a_warning(importer, text, cut, args):
    found = importer(text[:-cut], *args)
    assert found["counts"] == w.streams(IOS[:-1])
    (warning,) = found["warnings"]
    assert re.match(rf"trace:{len(text.splitlines())}: 1 record is cut off", warning)


@pytest.mark.parametrize(
    ("header", "times", "warning"),
    [
        ("time", ("0.25", "2.25"), "taken as seconds"),
        ("time", ("1700000000250", "1700000002250"), "taken as milliseconds"),
        ("Timestamp", ("1700000000250000", "1700000002250000"), "taken as microseconds"),
        ("time", ("2024-01-31 23:59:59.25", "2024-02-01T01:00:01.25+01:00"), None),
        ("time_ns", ("5", "2000000005"), None),
        ("Time (µs)", ("1e-06", "2.000000e+06"), None),
    ],
)
def test_units_of_time(importer, header, times, warning):
    found = importer(f"{header},op,offset,size\n" + "".join(f"{t},R,0,512\n" for t in times))
    assert found["seconds"] == 2
    assert [warning in text for text in found["warnings"]] == ([True] if warning else [])


def test_whole_numbers_without_a_unit_are_not_guessed(importer):
    text = "time,op,offset,size\n2000,R,512,512\n1000,R,0,512\n"
    assert importer(text)["counts"] == {(512, "randread"): 1, (512, "read"): 1}
    assert "has no unit" in importer.refusal(text, "--timeline", "t.csv", "--qd", 1)
    assert importer(text, "--columns", "time:ms,op,offset,size")["seconds"] == 1


def test_a_line_without_end_is_refused(importer):
    assert "trace:151: a line of over" in importer.refusal(w.msr(IOS) + "1" * 200_000)
