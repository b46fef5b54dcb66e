"""What a search found, in words, as a chart and as tables."""

import math
import statistics
from collections.abc import Iterator, Sequence

import msgspec

from streammix import units
from streammix.analysis import difference
from streammix.analysis.difference import Ratio
from streammix.analysis.trials import LEAST_GAIN, Finding, Outcome
from streammix.plans import space
from streammix.plans.schema import Setting
from streammix.questions import cautions, profiles, ratios
from streammix.questions.question import OUTCOMES, Answer
from streammix.report import tables
from streammix.report.chart import Chart, Json
from streammix.report.content import Part, Section, Table
from streammix.results import judge, summary
from streammix.results.schema import Results, Tuning
from streammix.results.views import Named, View, measured, views_of

_WINNER = "winner.json"
_CANDIDATE = "candidate.json"
_GAINS = {"iops": "the IOPS", "p99": "lower p99", "cores": "less CPU"}
_COLUMNS = {"iops": ("IOPS",), "p99": ("p99",), "cores": ("Cores occupied",)}
_MOST_ROWS = 20
_ROWS_AT_A_TERMINAL = 5


def of(named: Sequence[Named]) -> Answer:
    results = named[0][1]
    tuning = results.tuning or Tuning(goal="iops")
    fresh = [view for view in measured(views_of(named)) if view.cell.role != "search"]
    recommended = [v for v in fresh if v.cell.setting == (winner(tuning).name or space.AS_FOUND)]
    held, searched = _held(tuning, fresh), list(_rows(tuning))
    text = "The settings that were run most often. These runs chose the winner, and so flatter it."
    sections = [Section("The search", [Part("", text, table=Table(searched))])]
    stated = _COLUMNS[tuning.goal] if tuning.finding else ()
    if chart := _chart(tuning):
        text = f"{ratios.METHOD} The profile for nvmf_tune_apply is in {_WINNER}."
        table = tables.summary(fresh).without(stated)
        sections.insert(0, Section("Gain", [Part("", text, [chart], table)]))
    spots = [(view, point) for view in recommended for point in summary.good_points(view.cell)]
    return Answer(
        named=named,
        outcome="measured" if held and not winner(tuning).name else OUTCOMES[held],
        claims=[_sentence(tuning, held)],
        doubts=cautions.of_points(spots),
        grounds=list(_grounds(results, tuning)),
        tables=[Table(searched[:_ROWS_AT_A_TERMINAL])],
        sections=sections,
        details=sorted(fresh, key=lambda view: view not in recommended),
        stated=stated,
        files=_files(results, tuning, held),
        profiles=[_WINNER] if winner(tuning).changes else [],
        data=_data(tuning),
    )


def _held(tuning: Tuning, fresh: Sequence[View]) -> bool | None:
    """Whether the recommended setting holds the limits; False only if the judge says it misses."""
    if not (found := tuning.finding):
        return None
    if found.is_adopted or found.before.holds:
        return True
    points = [point for view in fresh for point in view.cell.points]
    limits = fresh[0].test.limits if fresh else []
    checks = [check for one in judge.judged(points, limits, "search") for check in one.checks]
    return None if judge.outcome(checks) is None else False


def _files(results: Results, tuning: Tuning, held: bool | None) -> dict[str, str]:
    """The best setting is kept also if it was not confirmed."""
    if not (found := tuning.finding):
        return {}
    lead = f"For {results.title} on {results.plan.target[0].name}."
    settings = {_WINNER: (winner(tuning), _sentence(tuning, held))}
    if any(found.choice) and not found.is_adopted:
        best = space.setting_of(tuning.options, found.choice)
        settings[_CANDIDATE] = best, f"{best.name} did best in a search, but was not confirmed"
    return {
        name: profiles.text(setting.changes, f"{lead} {text}", setting.cores)
        for name, (setting, text) in settings.items()
    }


def _data(tuning: Tuning) -> Json:
    """`best` is the setting that was measured afresh, whether or not it is recommended."""
    if not (found := tuning.finding):
        return {"goal": tuning.goal, "gain": None, "low": None, "high": None, "profile": None}
    gain = found.gain if found.is_adopted and found.gain else Ratio(1, 1, 1)
    options = [{"name": name, **msgspec.to_builtins(one)} for name, one in effects(tuning).items()]
    return {
        "goal": tuning.goal,
        "gain": gain.ratio,
        "low": gain.low,
        "high": gain.high,
        "profile": winner(tuning).changes,
        "cores": winner(tuning).cores,
        "best": {
            "gain": msgspec.to_builtins(found.gain),
            "before": found.before.value,
            "after": found.after.value,
            "options": options,
        },
    }


def winner(tuning: Tuning) -> Setting:
    """With no gain, it changes nothing."""
    if tuning.finding and tuning.finding.is_adopted:
        return space.setting_of(tuning.options, tuning.finding.choice)
    return Setting()


def effects(tuning: Tuning) -> dict[str, Ratio]:
    """What each option of the best setting adds to the others, the largest first."""
    if not (found := tuning.finding):
        return {}
    ordered = sorted(found.effects.items(), key=lambda pair: -pair[1].ratio)
    return {tuning.options[i].values[found.choice[i]].name or "": one for i, one in ordered}


def _figure(tuning: Tuning, value: float | None) -> str:
    if value is None:
        return "failed"
    if tuning.goal == "cores":
        return f"{value:.2f} cores"
    return f"{units.iops(value)} IOPS" if tuning.goal == "iops" else f"p99 {units.latency(value)}"


def _is_proven(effect: Ratio) -> bool:
    return (effect.low or 0) > 1


def _sentence(tuning: Tuning, held: bool | None) -> str:
    found = tuning.finding
    if found is None:
        return f"No answer yet, after {units.plural(len(tuning.trials), 'run')} of the search"
    if not (found.is_adopted and found.gain):
        if held is None:
            return "The limits could not be judged on any setting; keep your settings"
        why = ", as the back end or a rate limit takes the time" if tuning.is_media_bound else ""
        if not held:
            return f"No setting was found that holds the limits{why}; keep your settings"
        return f"No gain was confirmed{why}: keep your settings"
    lead = ratios.times(found.gain, _GAINS[tuning.goal])
    if not found.before.holds:
        runs = f"{found.held[1]} of {found.pairs} runs, your settings in {found.held[0]}"
        return f"{winner(tuning).name} held the limits in {runs}; {lead}"
    parts = effects(tuning)
    if sum(map(bool, found.choice)) == 1:
        return f"{lead}, all from {winner(tuning).name}"
    name, first = next(iter(parts.items()), ("", None))
    if not (first and _is_proven(first)):
        return f"{lead}, from {winner(tuning).name}"
    share = math.log(first.ratio) / math.log(found.gain.ratio)
    most = "nearly all" if share > 0.85 else "mostly" if share > 0.5 else "most of all"
    return f"{lead}, {most} from {name}"


def _grounds(results: Results, tuning: Tuning) -> Iterator[str]:
    if not (found := tuning.finding):
        return
    before = _figure(tuning, found.before.value)
    best = space.setting_of(tuning.options, found.choice)
    if tuning.why and (tuning.why.cause or tuning.is_media_bound):
        yield f"As found: {tuning.why.text}"
    if not tuning.options:
        yield f"Your settings give {before}. No others were tried, as none could help."
    elif not any(found.choice):
        yield f"Your settings give {before}, and were the best of those tried."
    else:
        told = f"; {ratios.times(found.gain)}" if found.gain and not found.is_adopted else ""
        yield (
            f"In {units.plural(found.pairs, 'fresh pair')} of runs, the geometric mean was "
            f"{before} as found, "
            f"{_figure(tuning, found.after.value)} with {best.name}{told}."
        )
        if not found.is_adopted:
            yield f"{_why_not(found)} It is kept in {_CANDIDATE}."
    if limits := results.plan.test[-1].limit:
        held = f"{found.held[0]} of {found.pairs} runs as found"
        held += f", and in {found.held[1]} with that setting" if any(found.choice) else ""
        yield f"{', '.join(limits)} held in {held}."
    if found.is_adopted and len(parts := effects(tuning)) > 1:
        each = (
            f"{name} {ratios.times(one)}{'' if _is_proven(one) else ', not proven'}"
            for name, one in parts.items()
        )
        yield f"What each adds to the others: {'; '.join(each)}."
    chosen = [one for one, i in zip(tuning.options, found.choice, strict=True) if i]
    late = [one.name for one in chosen if one.needs_restart and one.name != "cores"]
    if found.is_adopted and late:
        yield f"Apply {_WINNER} as the target starts: {', '.join(late)} cannot change later."
    if cores := winner(tuning).cores:
        yield f"Start the target on {units.plural(cores, 'core')}: a profile cannot do that."
    if idle := [one.name for one, i in zip(tuning.options, found.choice, strict=True) if not i]:
        tried = len({choice for _, choice, _ in tuning.trials})
        yield (
            f"No gain was proven for {', '.join(idle)}, "
            f"in {len(tuning.trials)} runs of {units.plural(tried, 'setting')}."
        )


def _why_not(found: Finding) -> str:
    if not found.after.value:
        return "That setting failed."
    if not found.after.holds:
        return "That setting missed the limits."
    if found.gain and found.gain.ratio > 1 + 2 * LEAST_GAIN:
        return "That may be noise. A longer --budget, or a quieter host, would tell."
    return "That is no gain."


def _chart(tuning: Tuning) -> Chart | None:
    if not (tuning.finding and tuning.finding.gain):
        return None
    parts = effects(tuning)
    shown = {"all together": tuning.finding.gain} | parts if len(parts) != 1 else parts
    marks = [
        (name, one, difference.verdict_of(one, LEAST_GAIN, more_is_better=True))
        for name, one in shown.items()
    ]
    return ratios.chart(f"Gain: {_GAINS[tuning.goal].removeprefix('the ')}", marks, LEAST_GAIN)


def _rows(tuning: Tuning) -> Iterator[dict[str, str]]:
    """The settings that the search ran most often. These figures chose, and so prove nothing."""
    runs: dict[tuple[int, ...], list[Outcome]] = {}
    for phase, choice, outcome in tuning.trials:
        if phase != "confirm":
            runs.setdefault(choice, []).append(outcome)
    for choice, own in sorted(runs.items(), key=lambda pair: -len(pair[1]))[:_MOST_ROWS]:
        values = [one.value for one in own if one.value]
        missed = sum(bool(one.value) and not one.holds for one in own)
        yield {
            "Setting": space.setting_of(tuning.options, choice).name or "",
            "Runs": str(len(own)),
            "Result": _figure(tuning, statistics.geometric_mean(values) if values else None),
            "Notes": f"missed the limits in {missed}" if missed else "",
        }
