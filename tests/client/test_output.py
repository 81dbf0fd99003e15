import io
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from agentteams_client.cli.findings import show_findings
from agentteams_client.cli.sarif import sarif_log
from agentteams_client.cli.terminal import Terminal


def finding(path="a.md", severity="warning", code="lost", message="It is lost.", line=3):
    fields = {"code": code, "severity": severity, "path": path, "line": line}
    return {**fields, "message": message, "fix": "Mend it.", "subject": None}


def shown(findings, **options):
    stream = io.StringIO()
    show_findings(Terminal(stream, **options), findings)
    return stream.getvalue().splitlines()


def test_a_finding_has_place_cause_and_fix_and_is_shown_once():
    expected = ["a.md:3: warning: It is lost. [lost]", "  fix: Mend it."]
    assert shown([finding(), finding()]) == expected


def test_the_text_at_fault_is_named_where_the_message_leaves_it_out():
    findings = [finding() | {"subject": subject} for subject in ("serach", "x" * 99, "lost")]
    assert shown(findings)[:3] == [
        "a.md:3: warning: `serach`: It is lost. [lost]",
        f"a.md:3: warning: `{'x' * 60}...`: It is lost. [lost]",
        "a.md:3: warning: It is lost. [lost]",
    ]


def test_repeats_are_folded_and_never_bury_an_error():
    findings = [finding(f"{number}.md") for number in range(200)]
    findings.append(finding("bad.md", "error", "broken", "It is broken."))
    assert shown(findings) == [
        "bad.md:3: error: It is broken. [broken]",
        "  fix: Mend it.",
        "0.md:3: warning: It is lost. [lost]",
        "  fix: Mend it.",
        "  and 199 more like this; 200 files in all (--verbose lists them)",
    ]
    assert sum("[lost]" in line for line in shown(findings, verbose=True)) == 200


@given(st.text(st.characters(exclude_categories=())) | st.text("\x1b\x9b\r\n\x07\u202e[2Jé"))
def test_no_control_character_is_printed(text):
    stream = io.StringIO()
    out = Terminal(stream)
    out.line(text, ("red", text))
    out.table([[text, "x"]])
    assert stream.getvalue().count("\n") == 2
    out.diff(text)
    out.json(text)
    printed = set(stream.getvalue()) - set("\n\t")
    assert not {unicodedata.category(c) for c in printed} & {"Cc", "Cs", "Zl", "Zp"}
    assert "\u202e" not in printed


def test_wide_letters_keep_columns_aligned():
    stream = io.StringIO()
    Terminal(stream).table([["審査", "a"], ["cafe\u0301", "b"], ["x", ""]])
    assert stream.getvalue() == "審査  a\ncafe\u0301  b\nx\n"


def test_sarif_escapes_paths_and_braces_and_omits_a_missing_line():
    notice = finding("my agents/é.md", "notice", message="{0}", line=None)
    (run,) = sarif_log("/my project", [notice])["runs"]
    assert run["originalUriBaseIds"] == {"PROJECT": {"uri": "file:///my%20project/"}}
    place = {"artifactLocation": {"uri": "my%20agents/%C3%A9.md", "uriBaseId": "PROJECT"}}
    assert run["results"] == [
        {
            "ruleId": "lost",
            "level": "note",
            "message": {"text": "{{0}} Mend it."},
            "locations": [{"physicalLocation": place}],
        }
    ]
