"""The steps in many results of one test, in words."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from streammix import units
from streammix.analysis import comparison, difference
from streammix.doubts import Doubt
from streammix.errors import BadInput
from streammix.questions import cautions, comparisons, ratios, verdicts
from streammix.questions.history import drawing
from streammix.questions.history.steps import Step
from streammix.questions.history.tracks import Track, spots_of, tracks_of
from streammix.questions.question import Answer
from streammix.report.content import Outcome, Part, Section, Table
from streammix.results.schema import Results
from streammix.results.views import Named, measured, names_of, views_of

FEWEST_RESULTS = 5
_MOST_LONE = 3
_METHOD = (
    "Each mark is a result. A dotted line is the mean level on one side of a step. "
    "The ranges in brackets are 95% intervals, which all hold together."
)


def is_one_test(results: Sequence[Results]) -> bool:
    """Whether there are many, of the same tests and loads on targets of the same names."""
    if len(results) < FEWEST_RESULTS or results[0].question not in ("plan", "curve"):
        return False
    tests = {
        (one.question, *(t.name for t in one.plan.test), *(t.name for t in one.plan.target))
        for one in results
    }
    complete = [one for one in results if one.state == "complete"]
    loads = {frozenset(spots_of(("", one))) for one in complete if not one.curve}
    return len(tests) == 1 and len(loads) <= 1


def of(results: Sequence[Results]) -> Answer:
    named = list(_named(sorted(results, key=_start_of)))
    names, each = [name for name, _ in named], [spots_of(one) for one in named]
    tracks = tracks_of(each)
    if not tracks:
        return Answer(named=named, outcome="unjudged", claims=["No result has figures."])
    views = views_of(named)
    last = [view for view in measured(views) if view.results is named[-1][1]]
    held, limits = verdicts.of_limits([view for view in last if view.cell.role == "measure"])
    changes = list(_changes(tracks, names))
    lone, falls = _lone(tracks, names), list(_unproven_falls(tracks, names[-1]))[:1]
    lead = changes[0] if changes else _without_steps(tracks, len(names))
    table = Table(list(drawing.rows(tracks, named)))
    figures = dict.fromkeys(track.figure for track in sorted(tracks, key=_is_steady))
    charts = [drawing.chart([t for t in tracks if t.figure == key], names) for key in figures]
    ours = {id(view.cell): view for view in views}
    spots = [(ours[id(view.cell)], point) for found in each for view, point in found.values()]
    return Answer(
        named=named,
        title=f"{named[-1][1].title} over time",
        outcome=_outcome(tracks, None if held and falls else held),
        claims=[f"{lead}{lone}.", *(f"{text}." for text in changes[1:])],
        doubts=[*falls, *_of_curves(named), *cautions.of_points(spots)],
        grounds=[*(f"In {names[-1]}, {text}" for text in limits), *_also_differs(tracks, named)],
        tables=[table],
        sections=[Section("Over time", [Part(charts=charts), Part("", _METHOD, table=table)])],
        details=[] if named[-1][1].curve else last,
    )


def _start_of(results: Results) -> float:
    try:
        return datetime.fromisoformat(results.started).timestamp()
    except ValueError as error:
        raise BadInput(f"{results.folder}: `started` is not a time: {results.started!r}") from error


def _named(results: Sequence[Results]) -> Iterator[Named]:
    """A build that ran on several nights keeps its label."""
    seen: Counter[str] = Counter()
    for name, one in names_of(results):
        name = one.label or name
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})", one


def _of_curves(named: Sequence[Named]) -> Iterator[Doubt]:
    curves = [(name, results.curve) for name, results in named if results.curve]
    yield from (doubt for _, curve in curves for doubt in curve.doubts)
    low = [name for name, curve in curves if any(t.low and not t.high for t in curve.targets)]
    if low:
        who = verdicts.first_of(low)
        yield Doubt("lower_bound", f"the target may carry more than the answer of {who}")


def _is_steady(track: Track) -> bool:
    return not (track.course.steps or track.course.drift)


def _unproven_falls(tracks: Sequence[Track], name: str) -> Iterator[Doubt]:
    """Among few results, a large loss can be neither a step nor a result that stands alone."""
    for track in filter(_is_steady, tracks):
        *earlier, last = track.values
        if last and any(earlier) and len(earlier) not in dict(track.course.lone):
            ratio = last / statistics.median(filter(None, earlier))
            if comparison.is_large_loss(track.figure, ratio, comparisons.DIRECTIONS[track.figure]):
                change = f"{track.name} {ratios.way(ratio)}"
                yield Doubt("unproven", f"{name} has {change} from the median before it")


def _outcome(tracks: Sequence[Track], held: bool | None) -> Outcome:
    """By where things stand now, against the first level."""
    if held is False:
        return "missed"
    outcome: Outcome = "measured" if held else "unjudged"
    for track in tracks:
        steps, net = track.course.steps, track.course.drift or 1
        if steps:
            net = track.level(steps[-1].after) / track.level(steps[0].before)
        if abs(net - 1) > difference.TOLERANCE and track.is_worse(net):
            return "missed"
        newest = dict(track.course.lone).get(len(track.values) - 1)
        if not track.values[-1] or (newest and track.is_worse(newest)):
            outcome = "unjudged"
    return outcome


def _steps_by_place(tracks: Sequence[Track]) -> dict[int, list[tuple[Track, Step]]]:
    """The latest first."""
    found: dict[int, list[tuple[Track, Step]]] = {}
    for track in tracks:
        for step in track.course.steps:
            found.setdefault(step.after[0], []).append((track, step))
    return dict(sorted(found.items(), reverse=True))


def _of_step(track: Track, step: Step) -> str:
    before, after = (track.show(track.level(side)) for side in (step.before, step.after))
    return f"{track.name} {ratios.way_and_reach(step.found)}, from {before} to {after}"


def _changes(tracks: Sequence[Track], names: Sequence[str]) -> Iterator[str]:
    """A sentence for each result at which something stepped; a loss leads it."""
    for place, found in _steps_by_place(tracks).items():
        found.sort(key=lambda pair: not pair[0].is_worse(pair[1].found.ratio))
        (track, step), *others = found
        verdict = "worse" if track.is_worse(step.found.ratio) else "better"
        more = ", ".join(f"{one.name} {ratios.way(its.found.ratio)}" for one, its in others)
        also = f"; also {more}" if more else ""
        yield f"A step for the {verdict} at {names[place]}: {_of_step(track, step)}{also}"
    if drifts := [f"{one.name} {ratios.way(d)}" for one in tracks if (d := one.course.drift)]:
        yield f"A gradual drift from {names[0]} to {names[-1]}: {', '.join(drifts)}"


def _without_steps(tracks: Sequence[Track], count: int) -> str:
    """The range says how large a change the noise may hide."""
    track = tracks[0]
    values = [value for value in track.values if value]
    if not values:
        return f"None of {count} results has an answer"
    reach = f"{track.name} lay between {track.show(min(values))} and {track.show(max(values))}"
    missing = f", and is missing from {count - len(values)}" if len(values) < count else ""
    return f"No lasting change is proven in {count} results: {reach}{missing}"


def _lone(tracks: Sequence[Track], names: Sequence[str]) -> str:
    """The latest results that stand alone, each by its first figure that does."""
    found = {
        place: f"{names[place]} ({track.name} {ratios.way(ratio)})"
        for track in reversed(tracks)
        for place, ratio in track.course.lone
    }
    words = [found[place] for place in sorted(found, reverse=True)]
    if rest := words[_MOST_LONE:]:
        words[_MOST_LONE:] = [units.plural(len(rest), "other")]
    text = f"; {', '.join(words)} {'stand' if words[1:] else 'stands'} alone" if words else ""
    return text if tracks[0].values[-1] else f"{text}; the latest, {names[-1]}, has no figure"


def _also_differs(tracks: Sequence[Track], named: Sequence[Named]) -> Iterator[str]:
    """What else changed between the two results at a step, such as a version."""
    for place, found in _steps_by_place(tracks).items():
        old, new = (named[i] for i in (found[0][1].before[-1], place))
        sides = [(one[0], views_of([one])) for one in (old, new)]
        for text in comparisons.between(sides[:1], sides[1], difference.TOLERANCE).differences:
            yield f"Also changed at {new[0]}: {text}"
