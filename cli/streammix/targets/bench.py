"""One target of a plan, from its set-up to its teardown."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from streammix import processes, units
from streammix.errors import Failure, RunFailed
from streammix.plans import places
from streammix.plans.places import Initiator, own_cpus
from streammix.plans.schema import EMBEDDED, Plan, Setting, Target
from streammix.results.schema import TargetRecord
from streammix.targets import control, rpc
from streammix.targets.control import Applied, EmbeddedControl, RpcControl
from streammix.targets.core_use import Probe
from streammix.targets.embedded import EmbeddedTarget
from streammix.targets.journal import Journal
from streammix.watch import Stop


def _cpus(plan: Plan, target: Target) -> list[int]:
    """In the order in which the embedded target takes them: those that fio is to use come last."""
    if target.cpus:
        return units.parse_cpus(target.cpus)
    fios = {cpu for test in plan.test if test.cpus for cpu in units.parse_cpus(test.cpus)}
    return sorted(own_cpus(), key=lambda cpu: cpu in fios)


def with_uris(target: Target, embedded_uris: tuple[str, ...]) -> list[Initiator]:
    found = places.initiators(target)
    return [replace(one, uris=embedded_uris) if one.uris == (EMBEDDED,) else one for one in found]


@dataclass
class Bench:
    target: Target
    initiators: list[Initiator]
    probe: Probe | None
    control: EmbeddedControl | RpcControl | None
    stop: Stop
    applied: Applied = field(default_factory=Applied)
    connections: int | None = None

    @property
    def can_tune(self) -> bool:
        return self.control is not None and self.control.can_tune

    def apply(self, setting: Setting) -> None:
        self.applied = self.control.apply(setting) if self.control else Applied()

    def connect(self, connections: int | None) -> None:
        """The kernel's initiator chooses its number of connections when it connects."""
        command = self.target.connect_cmd
        if command and connections and connections != self.connections:
            command = command.replace("{connections}", str(connections))
            processes.shell(command, "connect", self.stop)
            self.connections = connections

    @property
    def taken_cpus(self) -> list[int]:
        """The CPUs of this host on which the target polls."""
        return self.applied.polling_cores if self.probe and self.probe.is_on_this_host else []

    @property
    def spare_cpus(self) -> list[int]:
        """Where to keep fio, if a target polls on some of this host's CPUs."""
        spare = [cpu for cpu in own_cpus() if cpu not in self.taken_cpus]
        return spare if spare != own_cpus() else []


@contextmanager
def opened(
    plan: Plan,
    target: Target,
    record: TargetRecord,
    stop: Stop,
    on_error: Callable[[str], None],
    warn: Callable[[str], None],
) -> Iterator[Bench]:
    """`on_error` hears of failures in putting things back, which hide no earlier failure."""

    def undo(what: str, action: Callable[[], None]) -> None:
        with stop.deferred():
            try:
                action()
            except Failure as failure:
                on_error(f"{target.name}: {what} failed: {failure}")

    with ExitStack() as stack:
        for command in reversed(target.teardown):
            stack.callback(undo, "teardown", partial(processes.shell, command, "teardown", stop))
        for command in target.setup:
            processes.shell(command, "set-up", stop)
        if places.is_embedded(target):
            embedded = stack.enter_context(EmbeddedTarget(plan.embedded, stop=stop))
            yield _embedded_bench(plan, target, embedded, stop)
        elif target.rpc:
            line = stack.enter_context(rpc.connect(target.rpc, stop))
            journal = stack.enter_context(closing(Journal(target.rpc)))
            tuner = _rpc_control(target, line, record, journal, warn)
            stack.callback(undo, "restoring its settings", partial(_restore, tuner, record))
            yield _bench(target, tuner, stop)
        else:
            yield _bench(target, None, stop)


def _embedded_bench(plan: Plan, target: Target, embedded: EmbeddedTarget, stop: Stop) -> Bench:
    tuner = EmbeddedControl(embedded, _cpus(plan, target), plan.setting, bool(target.cpus))
    probe = Probe("streammix", embedded.rpc, is_on_this_host=True, includes_initiator=True)
    return Bench(target, with_uris(target, embedded.uris), probe, tuner, stop)


def _rpc_control(
    target: Target,
    line: rpc.Rpc,
    record: TargetRecord,
    journal: Journal,
    warn: Callable[[str], None],
) -> RpcControl:
    """After a kill, the original is the one on record, not what the killed run left."""
    is_changed = not record.restored
    if record.original is None or record.restored:
        record.version = line.call("spdk_get_version")["version"]
        record.original = control.state_of(line)
        if earlier := journal.original_of(record.original):
            record.original, is_changed = earlier, True
            warn(f"{target.name} has the settings of a command that was killed; yours are put back")
    record.restored = False
    cpus = units.parse_cpus(target.cpus) if target.cpus else None
    return RpcControl(line, record.original, target.restart_cmd, cpus, journal, is_changed)


def _restore(tuner: RpcControl, record: TargetRecord) -> None:
    try:
        tuner.restore()
    except RunFailed as failure:
        raise RunFailed(f"{failure} (results.json has them under targets[].original)") from failure
    record.restored = True


def _bench(target: Target, tuner: RpcControl | None, stop: Stop) -> Bench:
    initiators = places.initiators(target)
    has_local_socket = bool(target.rpc and not places.is_uri(target.rpc))
    is_local = has_local_socket or places.is_on_this_host(target)
    shared = is_local and any(one.is_this_host for one in initiators)
    probe = Probe("host", None, is_local, shared) if is_local else None
    if tuner:
        is_stock = tuner.original.profile is None
        probe = Probe("spdk" if is_stock else "streammix", tuner.rpc, is_local, shared)
    return Bench(target, initiators, probe, tuner, stop)
