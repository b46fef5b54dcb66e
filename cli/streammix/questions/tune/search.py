"""The search for the best setting: explore, race, attribute, confirm (docs/tune.md).

It runs nothing itself. Given the same outcomes it asks for the same runs, so a search that was
stopped goes on by being given its earlier outcomes again.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from msgspec import structs

from streammix.analysis import difference
from streammix.analysis.difference import Ratio
from streammix.analysis.trials import LEAST_GAIN, Finding, Outcome, Phase
from streammix.questions.tune.surface import Choice, Surface

# By when each phase ends, as a share of the budget, and the most runs that it is worth.
_PHASES: dict[Phase, tuple[float, int]] = {
    "explore": (0.2, 60),
    "race": (0.5, 120),
    "attribute": (0.7, 120),
    "confirm": (1.0, 60),
}
_LEAST_EFFECT = 0.01
_FEWEST_PAIRS = 3
_RACERS = 3
_OPTIMISM = 3
# For Optuna, which goes by rank: below every setting that holds the limits.
_PENALTY = 100


@dataclass(frozen=True)
class Space:
    """`sizes`: each option's number of values. `found`: the target as it is. `guess`: try first.

    `costly` are the options that need a restart, and so twice the proof.
    """

    sizes: Sequence[int]
    found: Choice
    guess: Choice
    costly: Collection[int] = ()

    def without(self, choice: Choice, option: int) -> Choice:
        return (*choice[:option], self.found[option], *choice[option + 1 :])

    def changed(self, choice: Choice) -> list[int]:
        return [i for i, value in enumerate(choice) if value != self.found[i]]


class Search:
    def __init__(
        self,
        space: Space,
        measure: Callable[[Phase, Choice], Outcome],
        budget_s: float,
        more_is_better: bool,
        seed: int = 0,
    ) -> None:
        self._space = space
        self._measure = measure
        self._budget_s = budget_s
        self._sign = 1 if more_is_better else -1
        self._seed = seed
        self._all = list(itertools.product(*map(range, space.sizes)))
        self._runs: list[tuple[Phase, Choice, Outcome]] = []

    def run(self) -> Finding:
        self.explore()
        winner, effects = self.attribute(self.race())
        return self.confirm(winner, effects)

    def explore(self) -> None:
        """Optuna's TPE, from the target as it is and from what the workload suggests."""
        import optuna  # slow to load

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=self._seed, n_startup_trials=12)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for choice in dict.fromkeys([self._space.found, self._space.guess]):
            study.enqueue_trial({str(i): value for i, value in enumerate(choice)})
        while len(self._runs) < 2 or self._has_time("explore", 1):
            trial = study.ask()
            sizes = enumerate(self._space.sizes)
            choice = tuple(trial.suggest_int(str(i), 0, size - 1) for i, size in sizes)
            outcome = self._run("explore", choice)
            penalty = _PENALTY * (0 if outcome.holds else 1 if outcome.value else 2)
            study.tell(trial, self._merit(outcome) - penalty)

    def race(self) -> Choice:
        """In each round, the few that may yet be the best."""
        for round_ in itertools.count(1):
            surface, working = self._surface(), self._working()
            if not self._has_time("race", _RACERS):
                break
            self._round("race", surface.best_first(working, _OPTIMISM)[:_RACERS], round_)
        return surface.best_first(working)[0]

    def attribute(self, winner: Choice) -> tuple[Choice, dict[int, Ratio]]:
        """Runs it with each option taken back in turn, and drops those that make no difference."""
        space = self._space
        pairs: dict[int, list[tuple[Outcome, Outcome]]] = {i: [] for i in space.changed(winner)}
        for round_ in itertools.count(1):
            winner = self._pruned(winner, errors=0)
            lesser = {i: space.without(winner, i) for i in space.changed(winner)}
            if len(lesser) < 2 or not self._has_time("attribute", len(lesser) + 1):
                break
            found = self._round("attribute", [winner, *lesser.values()], round_)
            for option, choice in lesser.items():
                pairs[option].append((found[choice], found[winner]))
        winner = self._pruned(winner, errors=1.5)
        kept = space.changed(winner)
        gains = {i: self._gain(pairs[i], difference.RISK / len(kept)) for i in kept}
        return winner, {option: gain for option, gain in gains.items() if gain}

    def confirm(self, winner: Choice, effects: dict[int, Ratio]) -> Finding:
        """Fresh runs against the target as it was found. Their number does not depend on them."""
        base = self._space.found
        pairs: list[tuple[Outcome, Outcome]] = []
        while len(pairs) < _FEWEST_PAIRS or (winner != base and self._has_time("confirm", 2)):
            found = self._round("confirm", [*dict.fromkeys([base, winner])], len(pairs) + 1)
            pairs.append((found[base], found[winner]))
            if not found[winner].value:
                break
        before, after = zip(*pairs, strict=True)
        gain = self._gain(pairs, difference.RISK) if winner != base else None
        is_gain = gain is not None and difference.verdict_of(gain, LEAST_GAIN, True) == "better"
        if len(kept := self._space.changed(winner)) == 1 and gain:
            effects = {kept[0]: gain}
        return Finding(
            choice=winner,
            is_adopted=winner != base and _holds(after) and (is_gain or not _holds(before)),
            gain=gain,
            effects=effects,
            pairs=len(pairs),
            held=(sum(one.holds for one in before), sum(one.holds for one in after)),
            before=_typical(before),
            after=_typical(after),
        )

    def _pruned(self, winner: Choice, errors: float) -> Choice:
        """Less the options whose effect is not above so many standard errors, weakest first.

        One at a time, as either of two may do. The last is left for the fresh runs to judge.
        """
        space, surface, working = self._space, self._surface(), set(self._working())

        def margin(option: int) -> float:
            lead, error = surface.lead(winner, space.without(winner, option))
            return lead - max(errors * error * (2 if option in space.costly else 1), _LEAST_EFFECT)

        while len(options := space.changed(winner)) > 1:
            optional = [option for option in options if space.without(winner, option) in working]
            weakest = min(optional, key=margin, default=None)
            if weakest is None or margin(weakest) > 0:
                break
            winner = space.without(winner, weakest)
        return winner

    def _gain(self, pairs: Sequence[tuple[Outcome, Outcome]], risk: float) -> Ratio | None:
        """Above 1 is better, whichever way the figure goes."""
        whole = [(a.value, b.value) for a, b in pairs if a.value and b.value]
        if not whole:
            return None
        found = difference.ratio_of([a for a, _ in whole], [b for _, b in whole], risk, True)
        return found if self._sign > 0 else found.inverse()

    def _has_time(self, phase: Phase, runs: int) -> bool:
        share, most = _PHASES[phase]
        if phase != "confirm":
            most = min(most, 3 * len(self._all))
        spent_s = sum(outcome.seconds for _, _, outcome in self._runs)
        is_worth_it = sum(one == phase for one, _, _ in self._runs) + runs <= most
        return is_worth_it and spent_s * (1 + runs / len(self._runs)) <= share * self._budget_s

    def _run(self, phase: Phase, choice: Choice) -> Outcome:
        """A setting that has failed may have taken the target down, and is not run again."""
        failed = next((one for _, was, one in self._runs if was == choice and not one.value), None)
        outcome = structs.replace(failed, seconds=0) if failed else self._measure(phase, choice)
        self._runs.append((phase, choice, outcome))
        return outcome

    def _round(self, phase: Phase, choices: Sequence[Choice], round_: int) -> dict[Choice, Outcome]:
        order = difference.in_turns(choices, round_, f"{self._seed} {phase}")
        return {choice: self._run(phase, choice) for choice in order}

    def _working(self) -> list[Choice]:
        """All but those that have failed, or missed the limits in most runs while another held."""
        outcomes: dict[Choice, list[Outcome]] = {}
        for _, choice, outcome in self._runs:
            outcomes.setdefault(choice, []).append(outcome)
        out = {choice for choice, own in outcomes.items() if not all(one.value for one in own)}
        if any(map(_holds, outcomes.values())):
            out |= {choice for choice, own in outcomes.items() if len(own) > 1 and not _holds(own)}
        return [choice for choice in self._all if choice not in out] or [self._space.found]

    def _merit(self, outcome: Outcome) -> float:
        """Within the limits the figure counts; beyond them, how far."""
        if outcome.value and outcome.holds:
            return self._sign * math.log(outcome.value)
        return -math.log(max(outcome.excess, 1))

    def _surface(self) -> Surface:
        return Surface(self._space.sizes, [run[1] for run in self._runs], list(self._scores()))

    def _scores(self) -> Iterator[float]:
        """Runs that missed a limit or failed lie below the rest, but not far: it may be noise."""
        outcomes = [outcome for _, _, outcome in self._runs]
        good = [self._merit(one) for one in outcomes if one.holds] or [0.0]
        step = max(max(good) - min(good), 0.2) / 2
        for one in outcomes:
            beyond = min(-self._merit(one), 1) if one.value else 1
            yield self._merit(one) if one.holds else min(good) - step * (1 + beyond) / 2


def _holds(outcomes: Sequence[Outcome]) -> bool:
    return _typical(outcomes).holds


def _typical(outcomes: Sequence[Outcome]) -> Outcome:
    """It is within the limits if most of the runs are, and has failed if any has."""
    values = [one.value for one in outcomes if one.value]
    return Outcome(
        value=statistics.geometric_mean(values) if len(values) == len(outcomes) else None,
        excess=statistics.median_high(one.excess for one in outcomes),
        seconds=sum(one.seconds for one in outcomes),
    )
