"""From a plan file and the command line to a plan that is ready to run, or a refusal."""

import fnmatch
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from streammix import native, units
from streammix.errors import BadInput, refusing
from streammix.plans import data, during, job_files, pacing, places, settings, source, tests
from streammix.plans.schema import (
    EMBEDDED,
    OF_JOB_FILE,
    Plan,
    PlanFile,
    Setting,
    Target,
    Test,
)
from streammix.plans.source import Source
from streammix.plans.tests import Layer
from streammix.plans.workloads import Workload
from streammix.shapes import Key, nearest

Keys = dict[str, Any]
MOST_RUNS = 1_000_000
_PLAN_WIDE = ("search", "embedded")


@dataclass(frozen=True)
class Choices:
    """What the command line changes. `test` and `target` hold a plan's keys.

    `side_by_side` has the keys that each target has of its own. `names` are those of places.
    """

    quick: bool = False
    test: Keys = field(default_factory=dict)
    target: Keys = field(default_factory=dict)
    side_by_side: Sequence[Keys] = ()
    names: dict[str, str | None] = field(default_factory=dict)
    workload: str | None = None
    only: Sequence[str] = ()
    precondition: bool | None = None
    deallocate: bool = False
    after_sweep: str | None = None
    target_cores: Sequence[int] = ()


@dataclass(frozen=True)
class Loaded:
    plan: Plan
    workloads: dict[str, Workload]
    source: Source
    quick: bool
    names: dict[str, str | None] = field(default_factory=dict)

    def workload_of(self, test: Test) -> Workload:
        return self.workloads[test.workload or ""]

    @property
    def test(self) -> Test:
        """The last, which follows those that prepare the target."""
        return self.plan.test[-1]

    @property
    def inputs(self) -> list[str]:
        return [name for workload in self.workloads.values() for name in workload.inputs]

    def with_test(self, test: Test) -> "Loaded":
        """Another plan, that has this as its last test."""
        return replace(self, plan=structs.replace(self.plan, test=[*self.plan.test[:-1], test]))


def suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(native.templates().glob("plans/suites/*.toml"))}


def shipped_plans() -> dict[str, Path]:
    return {path.stem: path for path in sorted(native.templates().glob("plans/*.toml"))}


def read_suite(name: str) -> tuple[Source, Keys]:
    known = suites()
    if name not in known:
        raise BadInput(f"there is no suite {name}; {nearest(name, list(known))}")
    return source.read(known[name])


def load(origin: Source, keys: Keys, choices: Choices) -> Loaded:
    file = msgspec.convert(keys, PlanFile)
    workloads: dict[str, Workload] = {}
    own = _own_tests(origin, keys, choices, workloads)
    own = pacing.with_own_limits(own, workloads, file.rank.limits if file.rank else ())
    all_tests = _preparation(file, choices, own, workloads) + own
    if name := _repeated([test.name for test in all_tests]):
        raise origin.refuse(("test",), f"two tests are named {name!r}; give each its own name")
    plan = Plan(
        title=file.title or (origin.path.stem if origin.path else own[0].name),
        about=" ".join(file.about.split()),
        untuned=file.untuned,
        embedded=(choices.quick and file.quick.embedded) or file.embedded,
        target=_targets(origin, file, choices, list(workloads.values())),
        setting=_settings(origin, file, choices),
        test=all_tests,
        rank=file.rank,
    )
    _check_whole(origin, plan)
    _check_checking(plan, choices, workloads)
    used = {test.workload or "": workloads[test.workload or ""] for test in all_tests}
    return Loaded(plan, used, origin, choices.quick, choices.names)


def _check_checking(plan: Plan, choices: Choices, workloads: dict[str, Workload]) -> None:
    checked = [workloads[test.workload or ""] for test in plan.test if test.check]
    if choices.test.get("check") and not checked:
        raise BadInput("--check: passes that prepare a target are not checked")
    if checked and not any(map(data.has_writes, checked)):
        raise BadInput(f"check: {checked[0].name} writes nothing, so there is nothing to check")
    if checked and plan.embedded.namespace == "null" and any(map(places.is_embedded, plan.target)):
        raise BadInput("check: the embedded target's null namespaces keep no data")


def _repeated(names: Sequence[str | None]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _layers(origin: Source, keys: Keys, choices: Choices) -> Iterator[list[Layer]]:
    """For each test: the plan's defaults, its own keys, --quick, and the command line."""
    defaults = [Layer(origin, ("defaults",), keys.get("defaults", {}))]
    if choices.workload:
        defaults.append(Layer(Source(), (), {"workload": choices.workload}))
    for index, own in enumerate(keys.get("test", [])):
        layers = [*defaults, Layer(origin, ("test", index), own)]
        if choices.quick:
            stated = {k: v for k, v in keys.get("quick", {}).items() if k not in _PLAN_WIDE}
            quick = tests.shrunk(tests.merged(layers)) | stated
            layers.append(Layer(origin, ("quick",), quick))
        flags = choices.test
        if tests.merged(layers).get("passes"):
            flags = {k: v for k, v in flags.items() if k in ("set", "cpus", "qd", *data.RATIO_KEYS)}
        yield [*layers, Layer(Source(), (), flags)]


def _own_tests(
    origin: Source, keys: Keys, choices: Choices, workloads: dict[str, Workload]
) -> list[Test]:
    stacks = list(_layers(origin, keys, choices))
    for index, name in enumerate(keys.get("suites", [])):
        with origin.refusing(("suites", index)):
            included = read_suite(name)
        stacks += _layers(*included, choices)
    if not stacks:
        raise origin.refuse((), "a plan needs a [[test]], or suites")
    found: list[Test] = []
    for layers in stacks:
        built = tests.build(layers, workloads)
        _check_best_of(built[0], found, workloads, layers)
        found += built
    if choices.workload and choices.workload not in workloads:
        raise BadInput("--workload: every test here names its own workload")
    return _chosen(found, choices.only)


def _check_best_of(
    test: Test, earlier: Sequence[Test], workloads: dict[str, Workload], layers: Sequence[Layer]
) -> None:
    grids = [t.name for t in earlier if workloads[t.workload or ""].kind == "mix" and not t.passes]
    if test.at_best_of and test.at_best_of not in grids:
        raise tests.refusal(layers, "at_best_of", f"no earlier test is named {test.at_best_of!r}")


def _chosen(found: list[Test], patterns: Sequence[str]) -> list[Test]:
    names = [test.name or "" for test in found]
    wanted = set() if patterns else set(names)
    for pattern in patterns:
        matches = [name for name in names if name == pattern or fnmatch.fnmatchcase(name, pattern)]
        if not matches:
            raise BadInput(f"--test: no test matches {pattern!r}; there are {'; '.join(names)}")
        wanted.update(matches)
    for test in reversed(found):
        if test.name in wanted and test.at_best_of:
            wanted.add(test.at_best_of)
    return [test for test in found if test.name in wanted]


def _preparation(
    file: PlanFile, choices: Choices, own: Sequence[Test], workloads: dict[str, Workload]
) -> list[Test]:
    """The tests that flags put in front: preconditioning, and a sweep to steady state."""
    carried = ("set", "cpus")
    plain = Choices(choices.quick, {k: v for k, v in choices.test.items() if k in carried})
    each = (data.ratios(workloads[test.workload or ""], tests.options_of(test)) for test in own)
    if ratios := next(filter(None, each), None):
        plain.test["set"] = plain.test.get("set", {}) | ratios
    found: list[Test] = []
    is_wanted = file.precondition if choices.precondition is None else choices.precondition
    if choices.deallocate:
        found += _own_tests(*read_suite("deallocate"), plain, workloads)
    if is_wanted:
        found += _own_tests(*read_suite("precondition"), plain, workloads)
    if choices.after_sweep:
        plain = replace(plain, workload=choices.after_sweep)
        (sweep,) = _own_tests(*read_suite("sweep"), plain, workloads)
        found.append(structs.replace(sweep, name=f"{sweep.name} sweep"))
    return [test for test in found if test.name not in {test.name for test in own}]


def _targets(
    origin: Source, file: PlanFile, choices: Choices, workloads: Sequence[Workload]
) -> list[Target]:
    flags = choices.target
    own = [place for workload in workloads for place in workload.own_targets]
    if choices.side_by_side:
        listed = [Target(**keys) for keys in choices.side_by_side]
    else:
        listed = [Target()] if "uri" in flags or not file.target else file.target
    is_from_file = listed is file.target
    where = origin if is_from_file else Source()
    found = []
    for index, target in enumerate(listed):
        target = structs.replace(target, **flags)
        key = ("target", index) if is_from_file else ()
        if own and not target.uri and not any("=" in client for client in target.clients):
            if len(workloads) > 1 or is_from_file:
                way = "as uri" if origin.path else "with --target"
                raise where.refuse(key, f"a job file here names a target; name it {way}")
            target = structs.replace(target, uri=own, name=OF_JOB_FILE)
            _check_own(workloads[0])
        else:
            with where.refusing((*key, "uri") if key else ()):
                places.check(target)
        _check_control(target, where, key)
        found.append(structs.replace(target, name=target.name or _name_of(target)))
    if name := _repeated([target.name for target in found]):
        raise origin.refuse(("target",), f"two targets are named {name!r}")
    return found


def _name_of(target: Target) -> str:
    if target.labels:
        return ", ".join(f"{label} {value}" for label, value in target.labels.items())
    first, *others = places.all_uris(target)
    return f"{first} and {len(others)} more" if others else first


def _check_own(workload: Workload) -> None:
    """Only a job file's URIs: its other forms are for the engine to judge."""
    named = {job_files.expanded(job.get("nvmf_target") or "") for _, job in workload.jobs}
    with refusing(f"{workload.name}: nvmf_target"):
        for uris in filter(places.is_uri, named):
            places.check(Target(uri=[uris]))


def _check_control(target: Target, origin: Source, key: Key) -> None:
    if places.is_embedded(target) and (target.rpc or target.restart_cmd):
        name = "rpc" if target.rpc else "restart_cmd"
        raise origin.refuse((*key, name), f"name the target too: the {EMBEDDED} one needs none")
    if target.restart_cmd and not target.rpc:
        raise origin.refuse((*key, "restart_cmd"), "this needs rpc, to see the target come back")
    if target.rpc and places.is_uri(target.rpc):
        with origin.refusing((*key, "rpc")):
            places.ssh_arguments(target.rpc)
    if target.cpus:
        with origin.refusing((*key, "cpus" if key else "target_cpus")):
            cpus = units.parse_cpus(target.cpus)
            if places.is_embedded(target):
                places.check_own_cpus(cpus)


def _settings(origin: Source, file: PlanFile, choices: Choices) -> list[Setting]:
    search = file.search
    key: Key = ("search",)
    if choices.quick and file.quick.search is not None:
        search, key = file.quick.search, ("quick", "search")
    listed = file.setting
    if choices.target_cores:
        search = search | {"cores": list(choices.target_cores)}
        listed = [structs.replace(setting, cores_up_to=None) for setting in listed]
        listed = [setting for setting in listed if setting.profile or len(listed) > 1]
    found = settings.build(origin, listed, search, key)
    if name := _repeated([setting.name for setting in found]):
        raise origin.refuse(("setting",), f"two settings are named {name!r}; give each a name")
    return found


def can_be_tuned(target: Target) -> bool:
    return places.is_embedded(target) or target.rpc is not None


def _check_whole(origin: Source, plan: Plan) -> None:
    if plan.setting and plan.untuned == "refuse" and not any(map(can_be_tuned, plan.target)):
        cause = "this changes the target's settings, and so needs its RPC socket (--rpc)"
        raise BadInput(f"{plan.title}: {cause}")
    if plan.rank and not plan.setting:
        raise origin.refuse(("rank",), "there are no settings to rank; add a [search]")
    if not any(target.clients for target in plan.target):
        for test in plan.test:
            with refusing(f"cpus of {test.name}"):
                places.check_own_cpus(units.parse_cpus(test.cpus) if test.cpus else [])
    for test in plan.test:
        counts = test.qd_per == "namespace" or test.namespaces_per_job
        if counts and not test.passes and any(map(places.has_pattern, plan.target)):
            way = "write them out in place of the star; `streammix discover` lists them"
            raise BadInput(f"{test.name} sets its load by the number of namespaces: {way}")
    for test, target in itertools.product(plan.test, plan.target):
        if fault := next(during.faults_on(test, target, plan.embedded), None):
            raise BadInput(f"{test.name}, on {target.name}: {fault}")
    runs = sum(tests.grid_size(test) * tests.round_limits(test)[1] for test in plan.test)
    runs *= len(plan.target) * max(1, len(plan.setting))
    if runs > MOST_RUNS:
        raise origin.refuse((), f"this makes {runs:,} runs, and the limit is {MOST_RUNS:,}")
