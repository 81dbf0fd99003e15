"""The built-in tools of the hosts that list them by name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from agentteamsd.frameworks.shapes import comma_list
from agentteamsd.model.agent import ABILITIES, Ability, Scope
from agentteamsd.model.value import Value

EVERYTHING = frozenset(Ability)
READ_ONLY = ABILITIES[Scope.READ] | ABILITIES[Scope.SEARCH]
WRITING_SCOPES = frozenset({Scope.EDIT, Scope.EXECUTE, Scope.AGENT})


class Tool(Value, frozen=True):
    """`scope` is what the tool may reach; `abilities` are what another host may give in its place.

    A test runner is in the execute scope but has no abilities, because a shell would be more.
    """

    scope: Scope | None
    abilities: frozenset[Ability] = frozenset()


def tools(names: str, scope: Scope | None, *abilities: Ability) -> dict[str, Tool]:
    return dict.fromkeys(names.split(), Tool(scope, frozenset(abilities)))


def whole(names: str, scope: Scope) -> dict[str, Tool]:
    return tools(names, scope, *ABILITIES[scope])


def scopes_by_name(vocabulary: Mapping[str, Tool]) -> dict[str, Scope]:
    return {name: tool.scope for name, tool in vocabulary.items() if tool.scope}


def spell(abilities: frozenset[Ability], spellings: Mapping[Ability, str]) -> list[str]:
    names = " ".join([spelt for ability, spelt in spellings.items() if ability in abilities])
    return list(dict.fromkeys(names.split()))


def abilities_of(names: Iterable[str], vocabulary: Mapping[str, Tool]) -> frozenset[Ability]:
    return frozenset().union(*(vocabulary[name].abilities for name in names if name in vocabulary))


def identifier(name: str) -> str:
    """An MCP name as hosts spell it inside a tool's name, where a comma would start another."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


CLAUDE = {
    **whole("Read", Scope.READ),
    **tools("Grep", Scope.SEARCH, Ability.GREP),
    **tools("Glob", Scope.SEARCH, Ability.GLOB),
    **tools("Write", Scope.EDIT, Ability.CREATE),
    **tools("Edit MultiEdit", Scope.EDIT, Ability.EDIT),
    **tools("NotebookEdit", Scope.EDIT, Ability.EDIT_NOTEBOOK),
    **whole("Bash PowerShell", Scope.EXECUTE),
    **tools("Monitor Skill SlashCommand Workflow EnterWorktree ExitWorktree", Scope.EXECUTE),
    **tools("CronCreate CronDelete CronList BashOutput KillShell KillBash", Scope.EXECUTE),
    **tools("WebFetch", Scope.WEB, Ability.FETCH),
    **tools("WebSearch", Scope.WEB, Ability.WEB_SEARCH),
    **whole("Agent Task", Scope.AGENT),
    **tools("SendMessage ListAgents TaskStop TaskOutput", Scope.AGENT),
    **whole("TodoWrite TaskCreate TaskGet TaskList TaskUpdate", Scope.TODO),
    **tools("TodoRead", Scope.TODO),
    **tools("LS NotebookRead AskUserQuestion EnterPlanMode ExitPlanMode ToolSearch LSP", None),
}

COPILOT = {
    **whole("read view NotebookRead read/readFile read/problems read/viewImage", Scope.READ),
    **whole("read/terminalLastCommand read/terminalSelection read/getTaskOutput", Scope.READ),
    **whole("read/getNotebookSummary read/readNotebookCellOutput readCellOutput", Scope.READ),
    **whole("runCommands/terminalLastCommand runCommands/terminalSelection", Scope.READ),
    **whole("search search/codebase search/usages search/changes", Scope.SEARCH),
    **tools("grep search/textSearch search/searchResults", Scope.SEARCH, Ability.GREP),
    **tools("glob search/fileSearch search/listDirectory", Scope.SEARCH, Ability.GLOB),
    **tools("findTestFiles", Scope.SEARCH, Ability.GLOB),
    **whole("edit Write MultiEdit NotebookEdit", Scope.EDIT),
    **tools("editFiles", Scope.EDIT, Ability.CREATE, Ability.EDIT),
    **tools("edit/editFiles", Scope.EDIT, Ability.EDIT),
    **tools("create edit/createFile", Scope.EDIT, Ability.CREATE),
    **tools("edit/editNotebook", Scope.EDIT, Ability.EDIT_NOTEBOOK),
    **tools("edit/createDirectory edit/createJupyterNotebook new vscode/newWorkspace", Scope.EDIT),
    **whole("execute shell bash powershell runCommands runTasks", Scope.EXECUTE),
    **whole("execute/runInTerminal execute/createAndRunTask", Scope.EXECUTE),
    **whole("runCommands/runInTerminal", Scope.EXECUTE),
    **tools("execute/runTests execute/runTask execute/runNotebookCell runNotebooks", Scope.EXECUTE),
    **tools("execute/getTerminalOutput execute/getTaskOutput execute/testFailure", Scope.EXECUTE),
    **tools("execute/awaitTerminal read_bash stop_bash list_bash", Scope.EXECUTE),
    **tools("execute/killTerminal execute/sendToTerminal", Scope.EXECUTE),
    **tools("vscode vscode/runCommand vscode/installExtension vscode/extensions", Scope.EXECUTE),
    **whole("web WebFetch WebSearch", Scope.WEB),
    **tools("web/fetch web_fetch", Scope.WEB, Ability.FETCH),
    **tools("web_search web/githubRepo web/githubTextSearch", Scope.WEB, Ability.WEB_SEARCH),
    **whole("agent custom-agent task agent/runSubagent", Scope.AGENT),
    **tools("read_agent write_agent list_agents", Scope.AGENT),
    **whole("todo todos TodoWrite update_todo", Scope.TODO),
    **tools("think vscode/vscodeAPI vscode/askQuestions vscode/openSimpleBrowser", None),
    **tools("vscode/getProjectSetupInfo", None),
}
COPILOT_TOOL_SETS = frozenset(name.partition("/")[0].lower() for name in COPILOT if "/" in name)
# Copilot takes any letter case, and a tool without its set, as older releases wrote it.
COPILOT_FOLDED = {
    **{name.rpartition("/")[2].lower(): tool for name, tool in COPILOT.items()},
    **{name.lower(): tool for name, tool in COPILOT.items()},
    **{f"{name}/*": COPILOT[name] for name in COPILOT if name.lower() in COPILOT_TOOL_SETS},
}


def borrowed_abilities(value: Any) -> frozenset[Ability]:
    """What a list of Claude's or Copilot's names means in a format that has no such list."""
    names = comma_list(value)
    if "*" in names:
        return EVERYTHING
    others = (name.lower() for name in names if name not in CLAUDE)
    return abilities_of(names, CLAUDE) | abilities_of(others, COPILOT_FOLDED)
