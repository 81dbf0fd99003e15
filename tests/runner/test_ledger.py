"""Every way to touch the ledger shows, and a crash does not pass for one."""

from datetime import timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentteamsd.model.brief import Brief
from agentteamsd.model.finding import Refusal
from agentteamsd.runner.ledger import Ledger, now
from agentteamsd.runner.records import Dispatch, Proposal, Staged
from agentteamsd.runner.store import Store


def filled(state, rows=4):
    ledger = Ledger(Store(state))
    ledger.begin()
    for number in range(rows):
        ledger.append("apply-direct", "coder", path=f"src/{number}\n.py")
    return ledger


EDITS = {
    "edited": lambda rows: [rows[0], rows[1].replace(b"coder", b"other"), *rows[2:]],
    "removed": lambda rows: [rows[0], *rows[2:]],
    "repeated": lambda rows: [rows[0], *rows],
    "moved": lambda rows: [rows[0], rows[2], rows[1], rows[3]],
}


@pytest.mark.parametrize("cause", EDITS)
def test_a_touched_row_is_named(tmp_path, cause):
    ledger, file = filled(tmp_path), tmp_path / "runner/ledger.jsonl"
    file.write_bytes(b"".join(EDITS[cause](file.read_bytes().splitlines(keepends=True))))
    [finding] = ledger.verify().findings
    assert cause in finding.message and finding.line == 2


@given(st.data())
def test_any_changed_byte_or_cut_shows(tmp_path_factory, data):
    state = tmp_path_factory.mktemp("state")
    filled(state, rows=2)
    file = state / "runner" / data.draw(st.sampled_from(["ledger.jsonl", "ledger.head", "key"]))
    content = file.read_bytes()
    at = data.draw(st.integers(0, 1000)) % len(content)
    rest = bytes([content[at] ^ 1]) + content[at + 1 :] if data.draw(st.booleans()) else b""
    file.write_bytes(content[:at] + rest)
    assert not Ledger(Store(state)).verify().ok


@pytest.mark.parametrize("name", ["ledger.jsonl", "ledger.head", "key"])
def test_a_removed_file_shows_and_is_not_papered_over(tmp_path, name):
    filled(tmp_path)
    (tmp_path / "runner" / name).unlink()
    with pytest.raises(Refusal, match="damaged"):
        filled(tmp_path)
    assert not Ledger(Store(tmp_path)).verify().ok


def test_a_crash_before_the_head_or_within_a_row_is_no_damage(tmp_path):
    ledger, head = filled(tmp_path), tmp_path / "runner/ledger.head"
    lagging = head.read_bytes()
    ledger.append("apply-direct", "coder")
    head.write_bytes(lagging)
    with (tmp_path / "runner/ledger.jsonl").open("ab") as file:
        file.write(b'{"version":1,"ti')
    assert (ledger.verify().ok, ledger.verify().rows) == (True, 5)
    ledger.append("apply-direct", "coder")
    assert (ledger.verify().ok, ledger.verify().rows) == (True, 6)


def test_nonces_and_staged_work_expire():
    brief = msgspec.convert({"mcp_grants": {"coder": {"tools": ["write_file"]}}}, Brief)
    proposal = Proposal("src/a.py", "absent", "", "asked to")
    for hours, lapse in ((1, None), (-1, "it has expired")):
        expires = now() + timedelta(hours=hours)
        assert Dispatch("coder", "staged", expires, 1, 1).lapse(brief) == lapse
        assert Staged("coder", True, proposal, now(), expires).lapse(brief) == lapse
