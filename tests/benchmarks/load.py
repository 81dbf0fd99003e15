"""Fifty clients mix imports, audits and edits over twenty watched projects."""

import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import teams
from tests.benchmarks.measure import memory_mib, ms, percentile, table
from tests.support import SWITCH, Project, Refused, running_daemon, until

CLIENTS, PROJECTS, AGENTS = 50, 20, 30
_SAMPLES = 12
_EDIT = re.compile(r"Edit (\d+) begins\.\n(?:Line of edit \1\.\n){100}Edit \1 ends\.")


class Client:
    """Each has an agent of its own, so it knows what that agent's output may hold."""

    def __init__(self, number, projects):
        self.chance, self.projects = random.Random(number), projects
        self.project, self.index = projects[number % PROJECTS], 1 + number // PROJECTS
        self.slug = teams.slug(self.index)
        self.saved, self.seen = 0, 0
        self.counts, self.waits, self.failures = Counter(), [], []
        self.save()

    def work(self, deadline):
        while time.monotonic() < deadline:
            self.chance.choice([self.edit, self.audit, self.import_team])()
            self.look()

    def edit(self):
        self.saved += 1
        self.counts["edits"] += 1
        self.save()

    def save(self):
        lines = f"Line of edit {self.saved}.\n" * 100
        text = f"Edit {self.saved} begins.\n{lines}Edit {self.saved} ends.\n"
        self.project.write(f"agents/{self.slug}.md", f"{teams.agent(self.index)}\n{text}")

    def audit(self):
        self.counts["audits"] += 1
        self.request(self.chance.choice(self.projects), "audit", dir=".claude/agents")

    def import_team(self):
        """An import made after a save must hold that save."""
        self.counts["imports"] += 1
        params = {"interop_from": "agents", "framework": "gemini", "overwrite": True}
        if self.request(self.project, "import", **params):
            self.counts["lost_writes"] += self.edit_in(".gemini/agents") != self.saved

    def request(self, project, method, **params):
        replies = []
        try:
            self.waits.append(ms(lambda: replies.append(project.call(method, **params))))
        except (Refused, OSError) as problem:
            self.failures.append(f"{method}: {problem}")
            return False
        if not replies[0]["ok"]:
            self.failures.append(f"{method}: {replies[0]['findings']}")
        return replies[0]["ok"]

    def look(self):
        """The watched output is always one whole save, and never an earlier one than before."""
        if (found := self.edit_in(".claude/agents")) is not None:
            self.counts["lost_writes"] += found < self.seen
            self.seen = found

    def edit_in(self, folder):
        whole = _EDIT.search(self.project.read(f"{folder}/{self.slug}.md"))
        self.counts["torn_writes"] += not whole
        return whole and int(whole[1])


def run(scratch, seconds=60):
    with running_daemon() as daemon:
        roots = (scratch / str(number) for number in range(PROJECTS))
        projects = [Project(root, daemon) for root in roots]
        for number, project in enumerate(projects):
            keys = {**SWITCH, "write_policy_frameworks": ["claude"]} if number % 2 else {}
            teams.populate(project, AGENTS, ["claude"], **keys)
        clients = [Client(number, projects) for number in range(CLIENTS)]
        for project in projects:
            assert project.call("watch")["ok"]

        memory, deadline = [], time.monotonic() + seconds
        with ThreadPoolExecutor(CLIENTS) as pool:
            jobs = [pool.submit(client.work, deadline) for client in clients]
            for _ in range(_SAMPLES):
                time.sleep(seconds / _SAMPLES)
                memory.append(round(memory_mib(daemon.process.pid)))
        for job in jobs:
            job.result()

        counts = sum((client.counts for client in clients), Counter())
        failures = [failure for client in clients for failure in client.failures]
        waits = [wait for client in clients for wait in client.waits]
        return {
            "seconds": seconds,
            **{kind: counts[kind] for kind in ("edits", "audits", "imports")},
            "lost_writes": counts["lost_writes"] + _never_rendered(clients),
            "torn_writes": counts["torn_writes"],
            "failed_requests": len(failures),
            "first_failures": failures[:3],
            "projects_adrift": sum(not each.call("sync", check=True)["ok"] for each in projects),
            "median_request_ms": round(percentile(waits, 0.5)),
            "p99_request_ms": round(percentile(waits, 0.99)),
            "memory_mib": memory,
        }


def _never_rendered(clients):
    def behind():
        return sum(client.edit_in(".claude/agents") != client.saved for client in clients)

    try:
        until(lambda: not behind())
    except AssertionError:
        return behind()
    return 0


def faults_in(result):
    kinds = ("lost_writes", "torn_writes", "failed_requests", "projects_adrift")
    return {kind: result[kind] for kind in kinds if result[kind]}


def main(scratch):
    outcome = run(scratch)
    table("Load", ["Figure", "Value"], ((name, str(value)) for name, value in outcome.items()))
    assert not faults_in(outcome)
