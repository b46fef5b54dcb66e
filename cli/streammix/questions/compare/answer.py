"""Whether the new contender is worse, or misses its limits; also as Markdown."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from streammix.analysis import comparison
from streammix.analysis.comparison import Comparison
from streammix.doubts import Doubt
from streammix.questions import cautions, comparisons, ratios, verdicts
from streammix.questions.question import OUTCOMES, Answer
from streammix.report import tables
from streammix.report.content import Part, Section, Table
from streammix.results import judge, summary, why
from streammix.results.figure_table import COMPARED
from streammix.results.schema import failures
from streammix.results.views import Named, View, measured, views_of
from streammix.text import printable

MARKDOWN = "comparison.md"
_Finding = tuple[bool | None, list[str]]


def of(named: Sequence[Named], *more: _Finding) -> Answer:
    """`named` is one result with both contenders; or a comparison, and then its sources.

    `more` is what another question has found of the new one.
    """
    own, views = named[0][1], measured(views_of(named))
    found = own.comparison
    if not (found and found.rows):
        claims = ["No verdict, as no pair of runs has ended"]
        return Answer(named=named, outcome="unjudged", claims=claims, details=views)
    if found.sources:
        new = [view for view in views if view.results is named[-1][1]]
    else:
        new = [view for view in views if view.cell.target == own.targets[-1].name]
    held, claims = _verdict(found, [view for view in new if view.cell.role == "measure"], *more)
    details = sorted(views, key=lambda view: view not in new)
    # The pooled values of the compared figures differ from the means that were judged.
    judged = {row.figure for row in found.rows}
    stated = {figure.heading or key for key, figure in COMPARED.items() if key in judged}
    stated |= {"p99 once sent"} if "p99" in judged else set()
    pooled = tables.summary(views).without(stated)
    is_slow = any(why.is_slow(point) for view in new for point in view.cell.points)
    doubts = cautions.of_points([spot for view in details for spot in comparisons.spots([view])])
    if found.missing:
        text = f"{found.new} lacks {verdicts.first_of(found.missing)}, which the base has"
        doubts.insert(0, Doubt("missing", text))
    answer = Answer(
        named=named,
        outcome="measured" if held and found.verdict == "undecided" else OUTCOMES[held],
        claims=claims,
        doubts=doubts,
        grounds=[
            *(f"also differs: {text}" for text in found.differences),
            *ratios.grounds([found]),
            *(verdicts.of_causes(new) if is_slow else ()),
        ],
        tables=[Table(list(ratios.rows([found])))],
        sections=[*ratios.sections([found]), Section("Pooled runs", [Part(table=pooled)])],
        details=details,
        stated=stated,
        data=msgspec.to_builtins(found),
    )
    return replace(answer, files={MARKDOWN: _markdown(found, answer.with_cautions())})


def _verdict(found: Comparison, new: Sequence[View], *more: _Finding) -> _Finding:
    """What decides the outcome comes first."""
    losses = comparison.unproven_losses(found.rows, found.tolerance, comparisons.DIRECTIONS)
    verdict: _Finding = found.verdict != "worse", [ratios.sentence(found)]
    if losses and found.verdict != "worse":
        verdict = None, [ratios.of_unproven(losses[0])]
    parts = [verdict, verdicts.of_limits(new), *more]
    points = [point for view in new for point in summary.good_points(view.cell)]
    if errors := sum(point.errors for point in points):
        parts.insert(0, (False, [f"Worse: {failures(errors)} on {found.new}"]))
    loads = [check for point in points if not point.checks for check in judge.judge(point, [])]
    if open_ := [check for check in loads if check.held is None]:
        parts.append((None, [f"Cannot be judged: {verdicts.faults(open_[:1])}"]))
    held = judge.worst(outcome for outcome, _ in parts)
    parts.sort(key=lambda part: part[0] != held)
    return held, [line for _, lines in parts for line in lines]


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$@#!]", r"\\\g<0>", printable(text))


def _markdown(found: Comparison, answer: Answer) -> str:
    """For a pull request: the totals and whatever got worse, with the other streams folded."""

    def table(cells: Sequence[dict[str, str]]) -> list[str]:
        whole = Table(cells)
        text = [f"| {' | '.join(map(_escaped, line))} |" for line in [whole.header, *whole.cells]]
        return [text[0], "|---" * len(whole.header) + "|", *text[1:], ""]

    verdict, *context = map(_escaped, [*answer.sentences, *ratios.grounds([found])])
    both = list(zip(found.rows, ratios.rows([found]), strict=True))
    shown = [cells for row, cells in both if not row.stream or row.verdict == "worse"]
    lines = [f"**{verdict}**", "", *(f"{line}  " for line in context), "", *table(shown)]
    if folded := [cells for _, cells in both if cells not in shown]:
        lines += ["<details><summary>By stream</summary>", "", *table(folded), "</details>", ""]
    lines += [f"- Also differs: {_escaped(text)}" for text in found.differences]
    lines += [f"- Warning: {_escaped(text)}" for text in [*answer.errors, *answer.warnings]]
    return "\n".join(lines).rstrip() + "\n"
