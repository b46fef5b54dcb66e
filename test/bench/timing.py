"""What nvmf_tune_get_latency costs a target that is at its peak: unasked, and asked."""

import contextlib

from bench.contenders import Engine, Work
from bench.rig import Rig, Setting
from bench.turns import paused, take_turns
from harness import paths


def cost(depth):
    def measure(rig, pairs):
        rig.prepare(Setting(subsystems=0))
        load, rounds = Engine(Work(4096, "randread", depth).mix), []
        for _ in range(pairs):  # with new processes, as where their memory lies changes the speed
            with contextlib.ExitStack() as undo:
                rigs = []
                for program in paths.STOCK_TARGET, paths.TARGET, paths.TARGET:
                    rigs.append(undo.enter_context(Rig(rig.folder, rig.seconds, rig.extra)))
                    with contextlib.ExitStack() as others:
                        for other in rigs[:-1]:
                            others.enter_context(paused(other.target.process))
                        rigs[-1].prepare(Setting(program=program))
                    undo.callback(rigs[-1].target.process.kill)
                rigs[-1].target.rpc("nvmf_tune_get_latency", keep_ms=3_600_000)
                turns = take_turns([(one, load) for one in rigs], rig.seconds)
                rounds.append([figures["iops"] for figures in turns])
        work = f"IOPS lost at QD {depth}"
        unasked = [100 * (1 - ours / stock) for stock, ours, _ in rounds]
        yield f"{work} to the whole module, unasked, against nvmf_tgt, %", unasked, 1
        yield f"{work} to timing, %", [100 * (1 - asked / ours) for _, ours, asked in rounds], 2

    return measure


LIMITS = {f"timing-qd{depth}": cost(depth) for depth in (1, 128)}
