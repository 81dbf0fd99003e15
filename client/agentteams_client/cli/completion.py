"""Shell completion. Each script only asks `candidates`, so both follow the table of commands."""

from agentteams_client.cli.arguments import take_command
from agentteams_client.cli.commands import COMMANDS, GLOBAL_OPTIONS, subcommands
from agentteams_client.cli.grammar import FILE, FOLDER, LIST, Option

# Answers that leave the work to the shell.
FOLDERS = ":folders"
FILES = ":files"

SCRIPTS = {
    "bash": f"""\
_agentteams() {{
    local answer
    answer=$(agentteams completion bash -- "${{COMP_WORDS[@]:1:COMP_CWORD}}" 2>/dev/null)
    case $answer in
        {FOLDERS}) COMPREPLY=(); compopt -o dirnames ;;
        {FILES}) COMPREPLY=(); compopt -o default ;;
        *) COMPREPLY=($answer) ;;
    esac
}}
complete -F _agentteams agentteams
""",
    "zsh": f"""\
_agentteams() {{
    local answer=$(agentteams completion zsh -- "${{(@)words[2,CURRENT]}}" 2>/dev/null)
    compset -P '--[^=]##='
    case $answer in
        {FOLDERS}) _files -/ ;;
        {FILES}) _files ;;
        *) compadd -- ${{(f)answer}} ;;
    esac
}}
compdef _agentteams agentteams
""",
}


def candidates(words: list[str]) -> list[str]:
    """What could stand in place of the last word."""
    *before, typed = _without_equals(words)
    if "--" in before:
        return [FILES]
    name, others = take_command(before)
    if name == "help":
        return _starting(typed, subcommands(take_command(others)[0]))
    own = COMMANDS[name].options if name in COMMANDS else ()
    flags = {option.name: option for option in (*own, *GLOBAL_OPTIONS) if option.is_flag}
    valued = {flag for flag, option in flags.items() if option.value}

    if before and before[-1] in valued:
        return _values(flags[before[-1]], typed)
    if not typed.startswith("-"):
        if name not in COMMANDS:
            return _starting(typed, subcommands(name))
        given = sum(
            not word.startswith("-") and previous not in valued
            for previous, word in zip(["", *others], others, strict=False)
        )
        if waiting := [option for option in own if not option.is_flag][given:]:
            return _values(waiting[0], typed)
    return _starting(typed, [flag for flag in flags if flag not in others])


def _without_equals(words: list[str]) -> list[str]:
    """`--flag=value` as two words. zsh hands it over as one, and bash as three."""
    split: list[str] = []
    for word in words:
        split += word.partition("=")[::2] if word.startswith("--") and "=" in word else [word]
    return [word for word in split[:-1] if word != "="] + ["" if split[-1] == "=" else split[-1]]


def _values(option: Option, typed: str) -> list[str]:
    if option.value == FOLDER:
        return [FOLDERS]
    if option.value == FILE:
        return [FILES]
    chosen = typed[: typed.rfind(",") + 1] if option.value == LIST else ""
    left = [choice for choice in option.choices if choice not in chosen.split(",")]
    return _starting(typed, [chosen + choice for choice in left])


def _starting(typed: str, words: list[str]) -> list[str]:
    return [word for word in words if word.startswith(typed)]
