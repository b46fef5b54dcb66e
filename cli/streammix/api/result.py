"""What the API returns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streammix.analysis.comparison import Row
from streammix.analysis.difference import Ratio, Verdict
from streammix.doubts import Doubt
from streammix.errors import RunFailed
from streammix.plans.schema import Profile
from streammix.questions.compare.answer import MARKDOWN
from streammix.questions.every import answer_of
from streammix.questions.flags import Text
from streammix.questions.question import Answer
from streammix.report import sheets
from streammix.results import folder
from streammix.results.schema import Capacity, Results
from streammix.results.views import views_of

if TYPE_CHECKING:
    import polars


@dataclass(frozen=True)
class Result:
    """A results folder. `results` is its results.json (docs/results.md)."""

    path: Path
    results: Results = field(repr=False)

    @cached_property
    def found(self) -> Answer:
        """All that follows is drawn from this."""
        return answer_of([self.results])

    @property
    def report(self) -> Path:
        return self.path / folder.REPORT

    @cached_property
    def points(self) -> "polars.DataFrame":
        """The rows of points.csv."""
        return self._frame("points.csv")

    @cached_property
    def streams(self) -> "polars.DataFrame":
        """The rows of streams.csv."""
        return self._frame("streams.csv")

    @cached_property
    def intervals(self) -> "polars.DataFrame":
        """The rows of intervals.csv; none if the result has no such file."""
        import polars  # slow to load

        path = self.path / "intervals.csv"
        if not path.exists():
            return polars.DataFrame()
        return polars.read_csv(path, infer_schema_length=None, glob=False)

    def _frame(self, name: str) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(
            sheets.rows(views_of(self.found.named))[name], infer_schema_length=None
        )

    @property
    def answer(self) -> str:
        """The sentences that end the command's output."""
        return self.found.text

    @property
    def targets(self) -> list[Capacity]:
        """A curve's answers: `iops` and `speed` for each target."""
        return self.results.curve.targets if self.results.curve else []

    @property
    def verdict(self) -> Verdict | None:
        """A comparison's."""
        return self.results.comparison.verdict if self.results.comparison else None

    @property
    def rows(self) -> list[Row]:
        """A comparison's ratios, each with its interval and its verdict."""
        return self.results.comparison.rows if self.results.comparison else []

    @property
    def markdown(self) -> str:
        """A comparison, for a pull request."""
        return self.found.files.get(MARKDOWN, "")

    @property
    def gain(self) -> Ratio | None:
        """What a search's profile gains: `ratio`, `low` and `high`. All are 1 if it found none."""
        data = self.found.data
        return Ratio(data["gain"], data["low"], data["high"]) if data.get("gain") else None

    @property
    def profile(self) -> Profile:
        """The changes that a search recommends, for nvmf_tune_apply."""
        return self.found.data.get("profile") or {}

    @property
    def warnings(self) -> list[str]:
        return list(self.found.warnings)

    @property
    def doubts(self) -> list[Doubt]:
        """What the answer's first sentence owns up to."""
        return list(self.found.doubts)

    @property
    def passed(self) -> bool | None:
        """Whether every limit held. None if none failed, but some could not be judged."""
        return self.found.passed

    @property
    def status(self) -> int:
        """The command's exit status."""
        return self.found.status

    def as_json(self) -> dict[str, Any]:
        """What --json prints."""
        return self.found.as_json() | {"out": str(self.path)}


class Unfinished(RunFailed):
    """A run failed, or the work was interrupted. `result` has what was measured."""

    def __init__(self, result: Result) -> None:
        super().__init__("; ".join(result.found.errors) or "no result")
        self.result = result


def load(path: Text) -> Result:
    """The result in a folder, finished or not."""
    place = Path(path)
    return Result(place if place.is_dir() else place.parent, folder.read_results(place))
