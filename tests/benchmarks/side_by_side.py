"""The same jobs, for us and for the fastest peer at each."""

import statistics
import time
from functools import partial

from tests.benchmarks import peers, teams
from tests.benchmarks.measure import (
    cli,
    cpu_seconds,
    memory_mib,
    ms,
    new_team,
    save_to_outputs_ms,
    table,
)
from tests.support import running_daemon, until

SIZES = {30: 9, 1_000: 5}  # agents: runs
_EDITED = teams.slug(7)


def main(scratch):
    peers.install()
    rows = (
        (job, f"{size:,}", ours, peer, theirs, theirs / ours)
        for size, runs in SIZES.items()
        for jobs in (_watching, _one_off)
        for job, ours, peer, theirs in jobs(scratch, size, runs)
    )
    table("Beside the peers", ["Job", "Agents", "agentteamsd", "Peer", "Theirs", "Ratio"], rows)


def _watching(scratch, size, runs):
    with running_daemon() as daemon:
        project = new_team(scratch, daemon, size)
        project.call("watch")
        outputs = [project / output.format(_EDITED) for output in teams.OUTPUTS]
        _until_idle(daemon.process.pid)
        ours = save_to_outputs_ms(project / f"agents/{_EDITED}.md", outputs, 3 * runs)
        our_memory = memory_mib(daemon.process.pid)

    rulesync = peers.Rulesync(scratch, size)
    with rulesync.watching() as process:
        until(lambda: rulesync.has_rendered(size), seconds=120)
        source, samples = rulesync.root / f".rulesync/subagents/{_EDITED}.md", []
        outputs = [rulesync.root / output.format(_EDITED) for output in teams.OUTPUTS]
        for _ in range(runs):
            _until_idle(process.pid)  # it goes on long after the edited agent is written
            samples.append(save_to_outputs_ms(source, outputs, 1))
        their_memory = memory_mib(process.pid)
    yield "Save to all outputs, ms", ours, "rulesync", statistics.median(samples)
    yield "Resident when watching, MiB", our_memory, "rulesync", their_memory


def _until_idle(pid):
    used = None
    while used is None or cpu_seconds(pid) - used > 0.02:
        used = cpu_seconds(pid)
        time.sleep(0.3)


def _one_off(scratch, size, runs):
    rounds = []
    with running_daemon() as daemon:
        cli(new_team(scratch, daemon, 1), "sync")
        for _ in range(runs):  # in turns, so that a drift in the machine's speed hits both
            ruler = peers.Ruler(scratch, size)
            theirs = [ms(ruler.apply), ms(ruler.apply)]
            assert ruler.has_rendered(size)
            alone = ms(partial(cli, new_team(scratch, daemon, size), "sync", "--no-daemon"))
            project = new_team(scratch, daemon, size)
            first = ms(partial(cli, project, "sync"))
            cli(project, "sync", "--check")
            rounds.append([*theirs, alone, first, ms(partial(cli, project, "sync", "--check"))])
    their_first, their_again, alone, first, check = map(
        statistics.median, zip(*rounds, strict=True)
    )
    yield "First sync, daemon up, ms", first, "ruler", their_first
    yield "First sync with `--no-daemon`, ms", alone, "ruler", their_first
    yield "`sync --check` with no change, ms", check, "ruler", their_again
