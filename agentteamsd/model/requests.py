"""The params of each RPC method. Relative paths start at `project`."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from agentteamsd.model.agent import Framework
from agentteamsd.model.value import Value

ProjectPath = Annotated[str, Meta(pattern="^/", description="The project's absolute path.")]


class Request(Value, frozen=True, forbid_unknown_fields=True):
    pass


class InProject(Request, frozen=True):
    project: ProjectPath


class AnyProject(Request, frozen=True):
    """Without a project: all of them."""

    project: ProjectPath | None = None


class Init(InProject, frozen=True):
    targets: tuple[Framework, ...] = ()
    write_policy: bool = False


class Resolve(InProject, frozen=True):
    framework: Framework
    description: str | None = None


class Transfer(InProject, frozen=True):
    """What import, convert and bridge have in common."""

    framework: Framework
    output: str | None = None
    description: str | None = None
    overwrite: bool = False
    dry_run: bool = False


class Import(Transfer, frozen=True):
    """Name a folder with `interop_from`, or pass a CAI document as `cai`."""

    interop_from: str | None = None
    cai: dict[str, Any] | None = None
    interop_source_framework: Framework | None = None
    preserve_existing: bool = False


class Convert(Transfer, frozen=True, kw_only=True):
    convert_from: str
    interop_source_framework: Framework | None = None


class Bridge(Transfer, frozen=True, kw_only=True):
    bridge_from: str
    bridge_source_framework: Framework | None = None
    bridge_check: bool = False


class Sync(InProject, frozen=True):
    description: str | None = None
    check: bool = False
    dry_run: bool = False
    overwrite: bool = False
    approve: str | None = None
    terse: Annotated[
        bool, Meta(description="With `check`: leave out `agents`, `unchanged` and notices.")
    ] = False


class Audit(InProject, frozen=True):
    dir: str | None = None
    framework: Framework | None = None
    check_wiring: bool = False


class Preflight(InProject, frozen=True):
    dir: str | None = None


class Undo(InProject, frozen=True):
    dry_run: bool = False


class Eject(InProject, frozen=True):
    framework: Framework | None = None
    dry_run: bool = False


class Preview(InProject, frozen=True):
    path: str
    text: str
    frameworks: tuple[Framework, ...] | None = None


class Launch(InProject, frozen=True):
    """`program` is the host's executable, as the client found it.

    `environment` holds the client's HOME, PATH, TMPDIR, CLAUDE_CONFIG_DIR and CODEX_HOME.
    """

    host: Literal["claude", "codex"]
    program: Annotated[str, Meta(pattern="^/")]
    args: tuple[str, ...] = ()
    environment: dict[str, str] = {}
