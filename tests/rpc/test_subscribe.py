import asyncio
import json
import select

from aiohttp import WSCloseCode

from agentteamsd.model import limits
from tests.rpc.support import connect, request, upgraded
from tests.support import SWITCH, Project, until

REVIEWER = ".claude/agents/reviewer.md"


def numbers(events, project):
    return [event["sequence"] for event in events if event["project"] == str(project.root)]


async def test_events_carry_on_from_the_snapshot(project, ws):
    project.team().call("sync")
    snapshot = await ws.call("subscribe", project=str(project.root))
    (status,) = snapshot["projects"]
    assert (status["state"], status["targets"], ws.events) == ("unwatched", ["claude"], [])
    assert status["sequence"] > 0

    project.agent("reviewer", "read")
    project.call("sync")
    changed = (await ws.event("rendered"))["teams"]["claude"]
    assert REVIEWER in changed["written"]
    assert [event["data"].get("stage") for event in ws.events] == ["planning", "writing", None]
    assert numbers(ws.events, project) == [status["sequence"] + step for step in (1, 2, 3)]
    assert {event["instance"] for event in ws.events} == {snapshot["instance"]}


async def test_each_state_of_a_watched_project_is_told_as_it_comes_and_goes(project, ws):
    project.team(**SWITCH).call("watch")
    await ws.call("subscribe", project=str(project.root))

    project.agent("reviewer", "[")
    (finding,) = (await ws.event("findings"))["findings"]
    assert finding["path"] == ".github/agents/reviewer.agent.md"
    project.agent("reviewer")
    assert await ws.event("findings") == {"findings": []}

    rendered = project.read(REVIEWER)
    project.write(REVIEWER, rendered + "By hand.\n")
    assert await ws.event("conflict") == {"conflicts": [REVIEWER]}
    project.write(REVIEWER, rendered)
    assert await ws.event("conflict") == {"conflicts": []}

    project.brief()
    project.call("sync", approve=(await ws.event("held"))["held"]["digest"])
    assert await ws.event("held") == {"held": None}

    (project / ".github/agents/reviewer.agent.md").unlink()
    assert (await ws.event("rendered"))["teams"]["claude"]["removed"] == [REVIEWER]


async def test_a_subscriber_hears_only_its_projects_and_each_event_once(project, ws):
    other = Project(project.root.with_name("other"), project.daemon).team()
    await ws.call("subscribe", project=str(project.team().root))
    other.call("sync")
    await ws.call("subscribe")
    project.call("sync")
    await ws.event("rendered")
    other.call("sync", dry_run=True)
    await ws.event("progress")
    assert numbers(ws.events, project) == [1, 2, 3]
    assert numbers(ws.events, other) == [4]


async def test_no_event_overtakes_its_snapshot_or_is_lost_behind_it(project, ws):
    root = str(project.team().root)
    await ws.raw.send_json([request("subscribe", project=root), request("sync", 2, project=root)])
    await ws.raw.send_json(request("daemon.status", 3))
    while not isinstance(reply := await ws.receive(), list):
        assert not ws.events
    await ws.event("rendered")
    assert reply[0]["result"]["projects"][0]["sequence"] == 0
    assert numbers(ws.events, project) == [1, 2, 3]


async def test_a_restart_closes_the_socket_and_changes_the_instance(daemon, project):
    project.team().call("watch")
    async with connect(daemon.socket) as ws:
        before = await ws.call("subscribe")
        code, _ = await asyncio.gather(ws.close_code(), asyncio.to_thread(daemon.stop))
    assert code == WSCloseCode.GOING_AWAY
    async with connect(daemon.start().socket) as ws:
        after = await ws.call("subscribe")
    assert after["instance"] != before["instance"]
    assert [status["project"] for status in after["projects"]] == [str(project.root)]


async def test_a_subscriber_that_reads_nothing_is_dropped_and_delays_nobody(project, ws):
    # A long path makes each event large, so that the socket's buffers fill soon.
    deep = Project(project.root.joinpath(*["x" * 200] * 4), project.daemon)
    await ws.call("subscribe", project=str(deep.root))
    one_event_each = json.dumps([request("sync", project=str(deep.root))] * limits.BATCH_CALLS)
    with upgraded(project.daemon) as (stalled, stream):
        subscribe = json.dumps(request("subscribe")).encode()
        stalled.sendall(bytes([0x81, 0x80 + len(subscribe), 0, 0, 0, 0]) + subscribe)
        assert stream.read(1)
        hang_up = select.poll()
        hang_up.register(stalled, select.POLLHUP)
        for _ in range(2 * limits.SUBSCRIBER_BACKLOG // limits.BATCH_CALLS):
            project.daemon.post(one_event_each)
            for _ in range(limits.BATCH_CALLS):
                await ws.event("progress")
        until(lambda: hang_up.poll(0))
    assert numbers(ws.events, deep) == list(range(1, 2 * limits.SUBSCRIBER_BACKLOG + 1))
