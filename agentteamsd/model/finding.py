"""What we tell the user about a file, and the ways in which a request is refused."""

from collections.abc import Iterable
from enum import IntEnum, StrEnum

from agentteamsd.model.value import Value


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"


class Edit(Value, frozen=True):
    """A quick fix: on the finding's line, `old` becomes `new`."""

    title: str
    old: str
    new: str


class Finding(Value, frozen=True):
    """A place, a cause and a fix. `line` counts from 1; `subject` is the text at fault there."""

    code: str
    severity: Severity
    path: str
    line: int | None
    message: str
    fix: str
    subject: str | None = None
    edit: Edit | None = None


def error(code: str, path: str, message: str, fix: str, line: int | None = None) -> Finding:
    return Finding(code, Severity.ERROR, path, line, message, fix)


def warning(code: str, path: str, message: str, fix: str, line: int | None = None) -> Finding:
    return Finding(code, Severity.WARNING, path, line, message, fix)


def notice(code: str, path: str, message: str, fix: str, line: int | None = None) -> Finding:
    return Finding(code, Severity.NOTICE, path, line, message, fix)


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is Severity.ERROR]


class Reason(IntEnum):
    """The JSON-RPC error code of each kind of refusal."""

    BAD_BRIEF = 1001
    POLICY = 1002
    BAD_INPUT = 1003
    WRITE_DENIED = 1004
    CONFLICT = 1005
    LIMIT = 1006
    STORAGE = 1007
    RUNNER = 1008


class Refusal(Exception):
    """A request that we turn down, having changed nothing."""

    def __init__(self, reason: Reason, *findings: Finding) -> None:
        super().__init__((errors_in(findings) or findings)[0].message)
        self.reason = reason
        self.findings = findings
