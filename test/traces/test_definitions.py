"""Iometer's and Vdbench's files. The expected shares are worked out by hand."""

from pathlib import Path

import pytest

from streammix import mixes

ICF = """\
Version 1.1.0
'TEST SETUP ====================================================================
'Test Description
\tours
'END test setup
'ACCESS SPECIFICATIONS =========================================================
'Access specification name,default assignment
\tMail, small; 67% read,NONE
'size,% of size,% reads,% random,delay,burst,align,reply
\t4096,80,75,100,0,1,4096,0
\t65536,20,100,50,0,1,4096,0
'Access specification name,default assignment
\tLog,ALL
'size,% of size,% reads,% random,delay,burst,align,reply
\t512,100,0,0,5,8,0,64
'END access specifications
'MANAGER LIST ==================================================================
'Number of outstanding IOs,test connection rate,transactions per connection
\t1,DISABLED,1
'END manager list
"""

VDBENCH = """\
* Two databases and a log.
sd=sd1,lun=/dev/sdb
wd=default,sd=sd*,xfersize=8k
wd=db1,rdpct=75,seekpct=random,skew=40     the index
wd=db2,xfersize=(4k,25,64k,75),
  seek=20
wd=log,rdpct=0,seekpct=seq,xf=512,range=(90,100)
rd=default,iorate=max
rd=day,wd=(db*,log)
rd=backup,wd=db2,forxfersize=(1m,2m),seekpct=eof,threads=8,elapsed=60
eof
rd=ignored
"""


def shares(found):
    return {s["name"] + s.get("keys", ""): round(100 * s["share"], 6) for s in found["streams"]}


@pytest.mark.parametrize(
    "change", [str, lambda text: text.replace("\n", "\r\n").encode("utf-16"), str.upper]
)
def test_an_iometer_specification(importer, change):
    found = importer(change(ICF), "--name", "mail, small; 67% read", "--mix", "m.mix")
    expected = {"4k:randread": 60, "4k:randwrite": 20, "64k:randread:align=4k": 10, "64k:read": 10}
    assert (shares(found), found["warnings"]) == (expected, [])
    read = [stream.share for stream in mixes.read_mix("m.mix").streams]
    assert read == pytest.approx([0.6, 0.2, 0.1, 0.1])


def test_each_iometer_setting_without_an_equivalent_is_a_warning(importer):
    found = importer(ICF.replace("1,DISABLED", "32,DISABLED"), "--name", "#2")
    assert shares(found) == {"512:write": 100}
    words = [
        "15: a delay of 5 ms",
        "15: a burst of 8",
        "15: a reply of 64",
        "outstanding I/Os (32)",
    ]
    assert all(word in warning for word, warning in zip(words, found["warnings"], strict=True))


def test_a_vdbench_run(importer):
    found = importer(VDBENCH, "--name", "day", "--mix", "m.mix")
    assert shares(found) == {
        "8k:randread": 30,
        "8k:randwrite": 10,
        "4k:randread": 1.5,
        "4k:read": 6,
        "64k:randread": 4.5,
        "64k:read": 18,
        "512:write:range=90%-100%": 30,
    }
    assert found["warnings"] == []
    assert len(mixes.read_mix("m.mix").streams) == 7


def test_a_vdbench_run_overrides_its_workloads_and_warns(importer):
    found = importer(VDBENCH, "--name", "backup")
    assert shares(found) == {"1m:read": 100}
    words = ["xfersize=(1m,2m)", "seekpct=eof", "threads=8", "elapsed=60"]
    assert all(f"trace:10: {w}" in text for w, text in zip(words, found["warnings"], strict=True))


def test_vdbench_includes_ranges_of_names_and_defaults(importer):
    importer.save("".join(f"wd=wd{n},sd=sd1,xfersize={n}k\n" for n in (1, 2, 3)), "loads")
    text = "include=loads\nwd=plain,sd=sd1\nrd=only,wd=(wd1-wd2,plain,wd1),iorate=max\n"
    assert set(shares(importer(text))) == {"1k:randread", "2k:randread", "4k:randread"}


@pytest.mark.parametrize(
    ("text", "args", "message"),
    [
        (ICF, (), "choose with --name, by name or number:\n  #1 Mail, small; 67% read\n  #2 Log"),
        (ICF, ("--name", "Web"), "no single access specification is named 'Web'"),
        (ICF, ("--name", "Log", "--timeline", "t.csv"), "--timeline needs a trace"),
        (ICF.replace("512,100,0", "512,100,x"), ("--name", "Log"), "trace:15: % reads is 'x'"),
        (VDBENCH, (), "#1 day\n  #2 backup"),
        (VDBENCH.replace("db*", "mail*"), ("--name", "day"), "no wd matches mail*"),
        (VDBENCH.replace("=40", "=140"), ("--name", "day"), "trace:4: skew is '140'"),
        (VDBENCH.replace("(db*,log)", "db1"), ("--name", "day"), "add up to 40, not to 100"),
        (VDBENCH.replace("64k,75", "64k,5"), ("--name", "day"), "trace:5: xfersize=(4k,25,64k,5)"),
        (VDBENCH.replace("=8k", "=$size"), ("--name", "day"), "'$size' is not a size"),
        ("fwd=f,fsd=x\nrd=r,fwd=f\n", (), "a file system workload"),
        ("wd=w,sd=s\nrd=r,wd=w,replay=flat.gz\n", (), "this rd replays a trace"),
        ("wd=w,sd=s\ninclude=trace\n", (), "does a file include itself?"),
    ],
    ids=range(13),
)
def test_refusals(importer, text, args, message):
    assert message in importer.refusal(text, *args)


@pytest.mark.parametrize(
    ("own", "total", "expected"),
    [
        ((300, 100, 100), "max", (60, 20, 20)),
        ((200, 0, 0), "1000", (20, 40, 40)),
        ((512, 0, 0), "(2k,4k)", (25, 37.5, 37.5)),
    ],
)
def test_a_wds_iorate_comes_first_and_the_others_share_the_rest(importer, own, total, expected):
    rates = [f",iorate={rate}" if rate else "" for rate in own]
    loads = [f"wd=w{n},sd=s,xf={n + 1}k{rate}\n" for n, rate in enumerate(rates)]
    found = importer("".join(loads) + f"rd=r,wd=*,iorate={total}\n")
    assert shares(found) == {f"{n + 1}k:randread": share for n, share in enumerate(expected)}


def test_shares_that_depend_on_the_target_are_not_made_up(importer):
    text = "wd=a,sd=s,iorate=5\nwd=b,sd=s\nrd=r,wd=*,iorate=max\n"
    assert "wd=b gets the I/Os that the wds with an iorate leave" in importer.refusal(text)


def test_an_sds_range_and_alignment(importer):
    found = importer(
        "sd=one,lun=a,range=(0,10),align=512\nsd=two,lun=b\n"
        "wd=both,sd=*,xfersize=8k,seekpct=50,skew=80\nwd=own,sd=one,range=(50,60)\nrd=r,wd=*\n"
    )
    assert shares(found) == {
        "8k:randread:range=0%-10%:align=512": 20,
        "8k:read:range=0%-10%": 20,
        "8k:randread": 20,
        "8k:read": 20,
        "4k:randread:range=50%-60%:align=512": 20,
    }
    assert found["warnings"] == []


def test_what_a_hundred_disks_have_is_said_once(importer):
    disks = "".join(f"sd=sd{n},lun=d{n},openflags=o_direct\n" for n in range(100))
    assert importer(disks + "wd=w,sd=*\nrd=r,wd=w\n")["warnings"] == [
        "trace:1: openflags=o_direct has no equivalent in a mix (and 99 more like it)"
    ]


@pytest.mark.parametrize(
    ("general", "own", "settings", "warnings"),
    [
        ("compratio=2\ndedupratio=4\ndedupunit=4k", "", "compress=2 dedupe=4 dedupe_unit=4k", 0),
        ("dedupratio=2.5,compratio=1", "", "dedupe=2.5 dedupe_unit=128k", 0),
        ("dedupratio=3,dedupunit=8k", ",dedupratio=2", "dedupe=2 dedupe_unit=8k", 1),
        (
            "compratio=25,dedupratio=500,dedupunit=1m",
            "",
            "compress=20 dedupe=100 dedupe_unit=1m",
            2,
        ),
    ],
)
def test_vdbenchs_ratios_become_the_mixs(importer, general, own, settings, warnings):
    text = f"{general}\nsd=a,lun=x{own}\nsd=b,lun=y\nwd=w,sd=*,rdpct=0\nrd=r,wd=w,iorate=max\n"
    assert len(importer(text, "--mix", "m.mix")["warnings"]) == warnings
    assert Path("m.mix").read_text().splitlines()[2:-1] == settings.split()
    assert mixes.read_mix(Path("m.mix")).streams
