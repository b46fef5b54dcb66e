"""Before a plan writes: the namespaces that its stars stand for, and what its places hold."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from streammix import units
from streammix.errors import BadInput, RunFailed
from streammix.plans import job_files, places
from streammix.plans.job_files import Option, Options
from streammix.plans.places import Initiator
from streammix.plans.schema import Target
from streammix.runner import jobs
from streammix.runner.survey import Finding, survey
from streammix.text import printable
from streammix.watch import Watcher

_CONFIGURATION = ("spdk_json_conf", "spdk_conf")
_ABOUT_CONNECTING = ("nvmf_", "hostnqn", "digest_enable", *_CONFIGURATION)
_MOST_NAMED = 5


@dataclass
class Inventory:
    """`listed` has the only namespaces that a run's stars may take, by the URIs of its host."""

    listed: dict[tuple[str, ...], set[str]] = field(default_factory=dict)
    found: list[Finding] = field(default_factory=list)

    def show_stars(self, target: Target, options: Sequence[Options], watcher: Watcher) -> None:
        """RunFailed if the target cannot say, unless the plan has yet to set it up."""
        for host, way in itertools.product(places.initiators(target), _ways(options)):
            if not (stars := [uri for uri in host.uris if _is_star(uri, way)]):
                continue
            name = ",".join(stars) if places.is_uri(stars[0]) else f"filename={stars[0]}"
            try:
                found = _look(host, stars, way, watcher)
            except RunFailed:
                if not (target.setup or target.restart_cmd):
                    raise
                watcher.say(f"{name} stands for all that the target offers once it is set up")
                continue
            more = ", and whatever the plan's setup adds" if target.setup else ""
            watcher.say(f"{name} stands for{more}:")
            for line in _lines(found):
                watcher.say(f"  {line}")
            self.found += found
            if not target.setup:
                # A RAM disk comes back with other identifiers.
                may_change = target.restart_cmd or job_files.is_on(way, "nvmf_allow_new_namespace")
                ids = {one.place if may_change else one.id for one in found}
                self.listed.setdefault(host.uris, set()).update(ids)

    def read_others(self, target: Target, options: Sequence[Options], watcher: Watcher) -> None:
        """What cannot be read now may exist once the plan has set it up, or else fails the run."""
        for host, way in itertools.product(places.initiators(target), _ways(options)):
            pairs = zip(host.uris, places.addresses(*host.uris), strict=True)
            others = [uri for uri, at in pairs if at.kind != "null" and not _is_star(uri, way)]
            if others:
                with suppress(RunFailed, BadInput):
                    self.found += _look(host, others, way, watcher)

    @property
    def contents(self) -> str:
        """Such as `ext4 "home" on /dev/sdb`; empty if nothing was recognised."""
        holding = {one.id or one.uri: one for one in reversed(self.found) if one.holds}
        named = [f"{one.holds} on {one.uri}" for one in reversed(holding.values())]
        if rest := named[_MOST_NAMED:]:
            named[_MOST_NAMED:] = [f"and what {len(rest)} more hold"]
        return printable(", ".join(named))


def _ways(options: Sequence[Options]) -> list[Options]:
    """What a target offers depends on how it is asked: on the host's NQN, for one."""
    ways = dict.fromkeys(tuple(filter(_is_about_connecting, job.items())) for job in options)
    return [dict(way) for way in ways]


def _is_about_connecting(option: Option) -> bool:
    return option[0].startswith(_ABOUT_CONNECTING) and not option[0].startswith("nvmf_target")


def _is_star(uri: str, way: Options) -> bool:
    if uri == "*":
        return any(key in way for key in _CONFIGURATION)
    return places.is_uri(uri) and places.addresses(uri)[0].is_pattern


def _look(host: Initiator, uris: Sequence[str], way: Options, watcher: Watcher) -> list[Finding]:
    found = survey([*way.items(), *jobs.where(uris)], host.server, watcher.stop, "contents")
    return [one for one in found if one.taken]


def _lines(found: Sequence[Finding]) -> Iterator[str]:
    """A line for each subsystem and listener, so that a thousand namespaces can still be read."""
    first_paths: dict[str, Finding] = {}
    for one in found:
        known = first_paths.setdefault(one.id, one)
        if known.holds is None and one.holds is not None:
            first_paths[one.id] = one
    groups: dict[tuple[str, str], list[Finding]] = {}
    for one in first_paths.values():
        groups.setdefault((one.subnqn, one.listener), []).append(one)
    for own in groups.values():
        first = own[0]
        size = units.bytes_text(sum(one.capacity for one in own))
        what = ", ".join(filter(None, [size, first.model, first.serial]))
        noun = "namespaces" if own[1:] else "namespace"
        way = f", by a referral to {first.referral}" if first.referral else ""
        place = first.uri.removesuffix(f"/{first.nsid}")
        yield f"{place}: {noun} {_ranges([one.nsid for one in own])} ({what}){way}"
        yield from (f"  namespace {one.nsid} holds {one.holds}" for one in own if one.holds)
        if unread := [one.nsid for one in own if one.holds is None]:
            yield f"  what {_ranges(unread)} may hold could not be read"


def _ranges(numbers: Sequence[int]) -> str:
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in groups]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
