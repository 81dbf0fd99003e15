"""Just enough of an editor to drive `agentteams lsp` over its real pipes."""

import json
import subprocess


class Editor:
    COMMAND = ("agentteams", "lsp")

    def __init__(self, user, encoding="utf-16"):
        self._server = user.start(*self.COMMAND, stdin=subprocess.PIPE, text=False)
        self._versions = {}
        self.messages = []
        self.request(
            "initialize",
            processId=None,
            rootUri=user.project.as_uri(),
            capabilities={"general": {"positionEncodings": [encoding]}},
        )
        self._send(method="initialized", params={})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.communicate(timeout=30)

    def type(self, path, text):
        """Put this text in the file's buffer, and return its diagnostics."""
        version = self._versions[path] = self._versions.get(path, 0) + 1
        document = {"uri": path.as_uri(), "version": version}
        if version == 1:
            opened = {**document, "languageId": "markdown", "text": text}
            self._send(method="textDocument/didOpen", params={"textDocument": opened})
        else:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self._send(method="textDocument/didChange", params=change)
        return self._until(lambda m: m.get("params", {}).get("uri"))["params"]["diagnostics"]

    def ask(self, feature, path, line=0, character=0):
        at = {"line": line, "character": character}
        where = {"position": at}
        if feature == "codeAction":
            where = {"range": {"start": at, "end": at}, "context": {"diagnostics": []}}
        return self.request(f"textDocument/{feature}", textDocument={"uri": path.as_uri()}, **where)

    def request(self, method, **params):
        self._send(id=1, method=method, params=params)
        return self._until(lambda message: "id" in message)["result"]

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _until(self, wanted):
        while True:
            headers = {}
            while line := self._server.stdout.readline().strip():
                name, _, value = line.partition(b": ")
                headers[name] = value
            message = json.loads(self._server.stdout.read(int(headers[b"Content-Length"])))
            if wanted(message):
                return message
            self.messages.append(message)
