"""A ranking's sentence, table, chart and winning profile."""

from dataclasses import dataclass

from streammix import page, units
from streammix.questions import profiles, ratios
from streammix.questions.plan import charts, rankings
from streammix.report import tables
from streammix.report.content import Part, Section, Table
from streammix.results import judge
from streammix.results.figure_table import FIGURES
from streammix.results.schema import Entry, Ranking, Results
from streammix.results.views import among, joined

_UNPLACED: dict[bool | None, str] = {False: "misses the limits", None: "limits not judged"}
_COLOURS = {1: page.COLOURS[6], None: page.GREY}  # by place


@dataclass(frozen=True)
class Contest:
    """`result` names the folder, if there are several. `several`: it has other rankings."""

    result: str
    results: Results
    ranking: Ranking
    several: bool

    @property
    def held(self) -> bool | None:
        """Whether any setting is within the limits."""
        outcomes = [entry.held for entry in self.ranking.entries]
        return True in outcomes or (None if None in outcomes else judge.worst(outcomes))

    @property
    def _score(self) -> str:
        return FIGURES[self.ranking.rule.by].heading or ""

    @property
    def _limits(self) -> str:
        return " and ".join(map(str, rankings.limits_of(self.results, self.ranking.test)))

    @property
    def _where(self) -> str:
        return joined(self.result, among(self.results.plan.target, self.ranking.target))

    @property
    def sentence(self) -> str:
        one = self.ranking
        place = joined(one.test if self.several else None, self._where)
        lead = f"{place}: " if place else ""
        if not one.entries:
            return f"{lead}no setting has a figure of {self._score}"
        best = one.entries[0]
        if not best.place:
            verb = "keeps" if self.held is False else "is shown to keep"
            return f"{lead}no setting {verb} {self._limits}"
        ties = [entry for entry in one.entries[1:] if entry.place == 1]
        title, others, margin = "best setting", units.plural(len(ties), "other"), ""
        if any(entry.verdict == "undecided" for entry in ties):
            title, repeats = "undecided; highest", max(10, 4 * best.score.count)
            margin = f"; not shown to be ahead of {others}: give --repeats {repeats}"
        elif ties:
            margin = f"; tied with {others}"
        elif runner_up := next((entry.to_best for entry in one.entries if entry.to_best), None):
            margin = f"; {ratios.times(runner_up.inverse(), 'the next')}"
        return (
            f"{lead}{title}{'' if one.winner_file else ' so far'}: {best.setting}, "
            f"{units.iops(best.score.mean)} {self._score} at "
            f"{units.latency(best.lat_us)} {one.rule.latency} ({best.load.label}){margin}"
        )

    def _row(self, entry: Entry) -> dict[str, str]:
        return {
            "Place": f"{'=' if entry.tie else ''}{entry.place or '–'}",
            "Setting": entry.setting,
            "Load": entry.load.label,
            self._score: f"{entry.score.mean:,.0f}",
            "Spread": tables.spread(entry.score),
            "To the best": ratios.times(entry.to_best) if entry.to_best else "",
            "IOPS": f"{entry.iops:,.0f}",
            self.ranking.rule.latency: units.latency(entry.lat_us),
            "Notes": _UNPLACED.get(entry.held, entry.verdict or ""),
        }

    @property
    def table(self) -> Table:
        return Table([self._row(entry) for entry in self.ranking.entries])

    @property
    def section(self) -> Section:
        one, rule = self.ranking, ", with ".join(filter(None, [self._score, self._limits]))
        text = f"By {rule}. A setting shares the place of one that it is not shown to be behind."
        if one.winner_file:
            text += f" The winner is in {one.winner_file}, a profile for nvmf_tune_apply."
        names, scores = [e.setting for e in one.entries], [e.score for e in one.entries]
        chart = charts.bars(self._score, FIGURES[one.rule.by].axis or "", names)
        chart.wide = True
        colours = [_COLOURS.get(entry.place, page.COLOURS[3]) for entry in one.entries]
        means = [score.mean for score in scores]
        chart.bar(colours, orientation="h", x=means, y=names, error_x=charts.whiskers(scores))
        title = f"Ranking: {joined(one.test, self._where)}"
        return Section(title, [Part("", text, [chart], self.table)])

    @property
    def files(self) -> dict[str, str]:
        one = self.ranking
        if not one.winner_file:
            return {}
        place = one.target, one.entries[0].setting, one.test
        cell = next(c for c in self.results.cells if (c.target, c.setting, c.test) == place)
        description = f"Best for {one.test} on {one.target}: {cell.setting}"
        cores = cell.target_cores if cell.cores_by == "started" else None
        return {one.winner_file: profiles.text(cell.changes, description, cores)}
