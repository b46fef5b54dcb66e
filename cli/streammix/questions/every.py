"""All the questions, by their commands, and which of them answers for stored results."""

from collections.abc import Sequence
from pathlib import Path

from streammix.questions.compare import answer as compare
from streammix.questions.compare.question import Compare
from streammix.questions.curve import answer as curve
from streammix.questions.curve.question import Curve
from streammix.questions.history import answer as history
from streammix.questions.plan.question import Matrix, Run, Suite, Sweep
from streammix.questions.question import Answer, Question
from streammix.questions.tune.question import Tune
from streammix.results import folder
from streammix.results.schema import Results
from streammix.results.views import names_of

_ALL: list[type[Question]] = [Run, Sweep, Suite, Matrix, Curve, Compare, Tune]
BY_COMMAND = {question.command: question for question in _ALL}


def answer_of(results: Sequence[Results]) -> Answer:
    """Many results of one test are drawn over time, and a few curves share a chart.

    Any other results are set side by side, as a plan's are.
    """
    if history.is_one_test(results):
        return history.of(results).with_cautions()
    named, kinds = names_of(results), {one.question for one in results}
    kind = results[0].question if len(results) == 1 or kinds == {"curve"} else "plan"
    if len(results) == 1 and (compared := results[0].comparison) and compared.sources:
        sources = [folder.read_results(Path(source)) for source in compared.sources]
        named = [("", results[0]), *names_of(sources)]
        return compare.of(named, curve.of_need(named[-1:])).with_cautions()
    return next(one for one in _ALL if one.kind == kind).answer(named).with_cautions()
