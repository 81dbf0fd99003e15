"""The language server. It keeps nothing from the daemon, so a restart there costs it nothing."""

import os
import time
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from agentteams_client.client import Client
from agentteams_client.errors import ClientError, Unreachable
from agentteams_client.lsp import features
from agentteams_client.lsp.buffer import Buffer
from agentteams_client.project import find_project
from agentteams_client.rendezvous import VERSION
from agentteams_client.shapes import PreviewResult

RETRY_SECONDS = 5  # a daemon that cannot start is not tried again on every keystroke
NOTHING = PreviewResult(kind="other", findings=[], rendered={}, source=None, completions=[])


class Server(LanguageServer):
    def __init__(self, client: Client) -> None:
        super().__init__("agentteams", VERSION, lsp.TextDocumentSyncKind.Full)
        self._client = client
        self._failed_at: float | None = None

    def look_at(self, uri: str) -> tuple[Buffer, PreviewResult]:
        text = self.workspace.get_text_document(uri).source
        path = to_fs_path(uri)
        buffer = Buffer(uri, path or "", text, self.workspace.position_codec)
        return buffer, self._preview(path, text) if path else NOTHING

    def publish(self, uri: str) -> None:
        buffer, preview = self.look_at(uri)
        found = [features.diagnostic(buffer, finding) for finding in preview["findings"]]
        version = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found, version))

    def project_of(self, path: str) -> str:
        """The folder with the brief; without one, the innermost folder that the editor has open."""
        folder = os.path.dirname(path)
        roots = [to_fs_path(uri) for uri in self.workspace.folders] + [self.workspace.root_path]
        around = [root for root in roots if root and Path(path).is_relative_to(root)]
        return find_project(folder) or max(around, key=len, default=folder)

    def _preview(self, path: str, text: str) -> PreviewResult:
        if self._failed_at is not None and time.monotonic() < self._failed_at + RETRY_SECONDS:
            return NOTHING
        project = self.project_of(path)
        try:
            preview = self._ask(project, os.path.relpath(path, project), text)
        except Unreachable as error:
            if self._failed_at is None:
                self.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Error, str(error)))
            self._failed_at = time.monotonic()
            return NOTHING
        except ClientError as error:
            self.window_log_message(lsp.LogMessageParams(lsp.MessageType.Error, f"{path}: {error}"))
            return NOTHING
        self._failed_at = None
        return preview

    def _ask(self, project: str, path: str, text: str) -> PreviewResult:
        try:
            return self._client.preview(project, path=path, text=text)
        except Unreachable:
            # The daemon may have stopped mid-call. A preview changes nothing, so ask again.
            return self._client.preview(project, path=path, text=text)


def on_change(
    ls: Server, params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams
) -> None:
    ls.publish(params.text_document.uri)


def on_save(ls: Server, _: lsp.DidSaveTextDocumentParams) -> None:
    # Saving the brief, or another agent, can change what is true of every open file.
    for document in list(ls.workspace.text_documents.values()):
        ls.publish(document.uri)


def on_close(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    ls.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


def on_code_action(ls: Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    lines = range(params.range.start.line, params.range.end.line + 1)
    return features.quick_fixes(*ls.look_at(params.text_document.uri), lines)


def on_hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    _, preview = ls.look_at(params.text_document.uri)
    return features.hover(preview)


def on_completion(ls: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    return features.completions(*ls.look_at(params.text_document.uri), params.position)


def on_definition(ls: Server, params: lsp.DefinitionParams) -> lsp.Location | None:
    buffer, preview = ls.look_at(params.text_document.uri)
    if not preview["source"]:
        return None
    source = Path(ls.project_of(buffer.path), preview["source"])
    return lsp.Location(source.as_uri(), lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0)))


def serve(client: Client) -> None:
    server = Server(client)
    server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)(on_change)
    server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(on_change)
    server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)(on_save)
    server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(on_close)
    server.feature(lsp.TEXT_DOCUMENT_HOVER)(on_hover)
    server.feature(lsp.TEXT_DOCUMENT_DEFINITION)(on_definition)
    quick_fixes_only = lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])
    server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, quick_fixes_only)(on_code_action)
    triggers = lsp.CompletionOptions(trigger_characters=['"', "'", "["])
    server.feature(lsp.TEXT_DOCUMENT_COMPLETION, triggers)(on_completion)
    server.start_io()
