"""The guides' commands run, in their short form, and the manual's links lead somewhere."""

import re
import shlex

import pytest

from harness import paths

DOCS = paths.ROOT / "docs"
PAGES = [paths.ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
# What the last command of each guide answers.
ANSWERS = {
    "size-a-target": r"The target (carries|could not be judged)",
    "tune-a-target": r"the IOPS|[Kk]eep your settings",
    "why-is-it-slow": r"spent .* of ",
    "gate-a-build": r"(?i)worse|better|same|undecided|cannot be judged",
    "noisy-neighbour": r"alone.*shared.*backup",
    "evaluate-an-array": r"A run touched",
}
# `test_the_shipped_plan` runs this guide's one command.
RUN_ELSEWHERE = {"failover"}
SHORTER = {"--runtime": "200ms", "--repeats": "2", "--budget": "12s", "--busiest": "100ms"}


def shortened(words):
    return [SHORTER.get(flag, word) for flag, word in zip(["", *words], words, strict=False)]


def test_each_guide_is_run():
    assert {path.stem for path in DOCS.glob("guides/*.md")} == {*ANSWERS, *RUN_ELSEWHERE}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_guide_gives_an_answer(streammix, name):
    text = (DOCS / f"guides/{name}.md").read_text()
    rows = (f"{i / 1000},{'RW'[i % 2]},{i * 7919 % 4096 * 4096},4096\n" for i in range(1000))
    streammix.write("trace.csv", "time_s,op,offset,size\n" + "".join(rows))
    for job in re.findall(r"```ini\n(.*?)```", text, re.S):
        streammix.write("tenants.fio", job.replace("runtime=5", "runtime=500ms"))
    commands = re.findall(r"^\$ streammix (.*)", text, re.M)
    assert commands
    for command in commands:
        running = streammix.start(
            *shortened(shlex.split(command.replace("$ARRAY", "null://64g --allow-writes"))),
            out=None,
        )
        status = running.process.wait(200)
        # Runs this short, on a busy machine, may miss a limit or leave it open.
        assert status in (0, 3) or "judged" in running.stdout, running.stderr
        running.ended(status)
    assert re.search(ANSWERS[name], running.stdout, re.S), running.stdout


def test_the_plan_of_the_failover_guide(streammix):
    (plan,) = re.findall(r"```toml\n(.*?)```", (DOCS / "guides/failover.md").read_text(), re.S)
    done = streammix("matrix", streammix.write("plan.toml", plan), "--dry-run")
    assert "stream_check=1" in done.stdout


def anchors(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(paths.ROOT)))
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        there = page.parent / file if file else page
        if not there.exists() or (anchor and anchor not in anchors(there)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_index_has_every_page():
    index = (DOCS / "README.md").read_text()
    names = [str(page.relative_to(DOCS)) for page in PAGES[1:] if page.name != "README.md"]
    assert [name for name in names if f"]({name})" not in index] == []
