"""What every question has, and the one value from which all forms of its answer are drawn."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import msgspec

from streammix import shapes
from streammix.doubts import Doubt
from streammix.errors import BadInput, RunFailed
from streammix.plans import places
from streammix.plans.loading import Loaded
from streammix.plans.schema import Scalar
from streammix.questions import cautions, flags, integrity
from streammix.questions.flags import Flag, Text
from streammix.report.chart import Json
from streammix.report.content import Content, Outcome, Part, Section
from streammix.results import failovers, judge
from streammix.results.folder import Folder
from streammix.results.schema import Cell, Kind, Point, Results
from streammix.results.views import Named, measured, views_of
from streammix.runner import guards
from streammix.runner.session import Session

OUTCOMES: dict[bool | None, Outcome] = {True: "passed", False: "missed", None: "unjudged"}
_STATUSES = {"passed": 0, "measured": 0, "missed": 3, "unjudged": RunFailed.status}
# The fields that --json gives of a point, and of any of its I/Os.
_OF_POINT = (
    *("load", "status", "offered_iops", "served", "unsent", "send_lag_us", "initiator_limited"),
    *("failovers", "retries", "fence", "coverage", "checks", "why", "data", "check", "verified"),
)
_OF_IOS = ("ios", "iops", "bytes_per_s", "errors", "lat_us", "due_lat_us")


@dataclass(frozen=True, kw_only=True)
class Answer(Content):
    """`data` has the keys of the JSON that this kind of question adds."""

    data: Json = field(default_factory=dict)
    has_lost_data: bool = False

    def with_cautions(self) -> Self:
        return self._with_integrity()._with_doubts()

    def _with_integrity(self) -> Self:
        """With what was written, and whether it was kept. Lost data is the first claim."""
        views = views_of(self.named)
        said = replace(self, grounds=[*self.grounds, *integrity.of_data(measured(views))])
        if not (found := integrity.of(views)):
            return said
        held = found.held if self.outcome == "measured" else judge.worst([found.held, self.passed])
        leads = not found.held or self.outcome == "measured"
        faults = [Section("Faults", [Part(table=found.faults)])] if found.faults.rows else []
        return replace(
            said,
            outcome=OUTCOMES[held],
            claims=[*found.claims, *self.claims] if leads else [*self.claims, *found.claims],
            doubts=[*found.doubts, *self.doubts],
            tables=[*self.tables, found.faults],
            sections=[*faults, *self.sections],
            has_lost_data=found.held is False,
        )

    def _with_doubts(self) -> Self:
        """With what any result has to own up to. Work that is not complete passes nothing."""
        views = views_of(self.named)
        doubts = [*self.doubts, *cautions.doubts(self.named)]
        is_open = not self.is_complete and self.outcome != "missed"
        return replace(
            self,
            outcome="unjudged" if is_open else self.outcome,
            doubts=list(dict.fromkeys(doubts)),
            grounds=[*self.grounds, *cautions.touched(self.details or views)],
            errors=list(cautions.errors(self.named, views)),
            warnings=list(dict.fromkeys([*self.warnings, *cautions.warnings(views)])),
        )

    @property
    def is_complete(self) -> bool:
        return all(results.state == "complete" for _, results in self.named)

    @property
    def passed(self) -> bool | None:
        return None if self.outcome == "unjudged" else self.outcome != "missed"

    @property
    def status(self) -> int:
        is_final = self.is_complete or self.has_lost_data
        return _STATUSES[self.outcome] if is_final else RunFailed.status

    @property
    def text(self) -> str:
        return "\n".join([*self.sentences, *self.grounds])

    def as_json(self) -> Json:
        results = self.named[0][1]
        return {
            "state": results.state,
            "passed": self.passed,
            "answer": self.text,
            "doubts": msgspec.to_builtins(list[Doubt](self.doubts)),
            "errors": list(self.errors),
            "warnings": list(self.warnings),
            "points": [point_json(cell, point) for cell in results.cells for point in cell.points],
            **self.data,
        }


def point_json(cell: Cell, point: Point) -> Json:
    def fields(source: object, names: Sequence[str]) -> Json:
        return {name: msgspec.to_builtins(getattr(source, name)) for name in names}

    return {
        **fields(cell, ("target", "setting", "test", "role")),
        **fields(point, _OF_POINT),
        **fields(point.total, _OF_IOS),
        "longest_stall_s": failovers.longest_stall_s(point.failovers),
        "streams": [fields(stream, ("name", *_OF_IOS)) for stream in point.streams],
        "flushes": fields(point.flushes, _OF_IOS) if point.flushes else None,
    }


@dataclass(frozen=True)
class Subject:
    """A command's words that are not flags. `nargs` is argparse's."""

    metavar: str
    help: str
    nargs: int | str = 1


class Question(ABC):
    """Made from a command's words and flags, which it checks; it runs nothing until run().

    `asked` is what else, beside the plan, makes two commands the same.
    """

    kind: ClassVar[Kind]
    command: ClassVar[str]
    own_flags: ClassVar[Sequence[Flag]] = ()
    refuses: ClassVar[Collection[str]] = ()
    # Whether an unfinished result of the same command in --out is continued; and whether it is
    # also found without --out.
    goes_on: ClassVar[bool] = True
    has_fixed_folder: ClassVar[bool] = False
    # Whether a finished one is answered again, in place of being refused.
    repeats_answer: ClassVar[bool] = False

    def __init__(self, subjects: Sequence[Text], given: Mapping[str, Any]) -> None:
        self.given = flags.plain({k: v for k, v in given.items() if v is not None})
        known = [flag.name for flag in self.flags()]
        for name, value in self.given.items():
            if name in self.refuses and value is not False:
                raise BadInput(f"{self.command} takes no {flags.spelled(name)}")
            if name not in (*known, *self.refuses):
                raise BadInput(f"no flag is named {name}; {shapes.nearest(name, known)}")
        self.asked: dict[str, Scalar | None] = {}
        self.loaded = self.plan(flags.plain(subjects))

    @classmethod
    def flags(cls) -> list[Flag]:
        own = {flag.name: flag for flag in cls.own_flags}
        shared = [flag for flag in flags.SHARED if flag.name not in (*own, *cls.refuses)]
        return [*own.values(), *shared]

    @classmethod
    def subjects(cls) -> list[Subject]:
        kinds = "a name (retail-web), a mix, a timeline, a trace, an iostat log or a job file"
        return [Subject("workload", kinds)]

    @abstractmethod
    def plan(self, subjects: Sequence[str]) -> Loaded:
        """Raises BadInput for what cannot be asked."""

    @abstractmethod
    def outlook(self) -> str:
        """How many runs there will be, and how long they will take."""

    def describe(self, folder: Folder) -> Iterator[str]:
        """What --dry-run prints."""
        for target in self.loaded.plan.target:
            yield f"# target {target.name}: {', '.join(places.all_uris(target))}"
        yield from (f"# limit: {limit}" for test in self.loaded.plan.test for limit in test.limits)
        yield from guards.writes_in_words(self.loaded)
        yield f"# {self.outlook()}"

    @abstractmethod
    def run(self, session: Session) -> None:
        """Goes on from wherever the session's results stand."""

    def may_replace(self, earlier: Results) -> bool:
        """Whether a result in --out holds no measurement, and may go."""
        return False

    @staticmethod
    def is_complete(results: Results) -> bool:
        """Once run() has ended."""
        states = {cell.status for cell in results.cells}
        return "done" in states and "failed" not in states

    @staticmethod  # noqa: B027
    def summarise(results: Results) -> None:
        """Adds what follows from the cells, before each save."""

    @staticmethod
    @abstractmethod
    def answer(named: Sequence[Named]) -> Answer:
        """From stored results alone, finished or not."""
