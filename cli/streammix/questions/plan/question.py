"""The commands whose runs are known beforehand. They differ only in where their plan comes from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from streammix.plans import loading, source
from streammix.plans.loading import Loaded
from streammix.questions import flags
from streammix.questions.plan import answer, dry_run, matrix, rankings
from streammix.questions.question import Question, Subject
from streammix.results.folder import Folder
from streammix.results.schema import Results
from streammix.runner import guards
from streammix.runner.session import Session


class Planned(Question):
    kind = "plan"
    answer = staticmethod(answer.of)

    def outlook(self) -> str:
        return dry_run.totals(self.loaded)

    def describe(self, folder: Folder) -> Iterator[str]:
        guards.check_profiles(self.loaded)
        return dry_run.lines(self.loaded, folder)

    def run(self, session: Session) -> None:
        matrix.run(session)

    @staticmethod
    def summarise(results: Results) -> None:
        results.rankings = rankings.of(results)


class Run(Planned):
    command = "run"
    goes_on = False

    def plan(self, subjects: Sequence[str]) -> Loaded:
        return flags.plan_of_workload(subjects[0], self.given)


class Suite(Planned):
    command = "suite"
    own_flags = flags.OF_PLANS

    @classmethod
    def subjects(cls) -> list[Subject]:
        workload = Subject("workload", "the same as --workload", "?")
        return [Subject("name", ", ".join(loading.suites())), workload]

    def plan(self, subjects: Sequence[str]) -> Loaded:
        given = dict(zip(["workload"], subjects[1:], strict=False)) | self.given
        return loading.load(*loading.read_suite(subjects[0]), flags.choices(given))


class Sweep(Planned):
    command = "sweep"

    @classmethod
    def subjects(cls) -> list[Subject]:
        return [Subject("workload", "a shipped name such as retail-web, a .mix, or a mix itself")]

    def plan(self, subjects: Sequence[str]) -> Loaded:
        choices = flags.choices(self.given | {"workload": subjects[0]})
        return loading.load(*loading.read_suite("sweep"), choices)


class Matrix(Planned):
    command = "matrix"
    own_flags = flags.OF_PLANS
    has_fixed_folder = True
    repeats_answer = True

    @classmethod
    def subjects(cls) -> list[Subject]:
        shipped = ", ".join(loading.shipped_plans())
        return [Subject("PLAN.toml", f"a file, or a shipped plan: {shipped}")]

    def plan(self, subjects: Sequence[str]) -> Loaded:
        path = loading.shipped_plans().get(subjects[0], Path(subjects[0]))
        return loading.load(*source.read(path), flags.choices(self.given))
