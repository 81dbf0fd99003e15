"""The mock model's server. It runs in the test's process, on a socket inside the namespace."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.hosts.protocols import PROTOCOLS
from tests.hosts.script import Performance


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        protocol = next((each for each in PROTOCOLS if path.endswith(each.path)), None)
        if protocol is None:
            self.send_error(404)
            return
        sent = json.loads(body)
        request = protocol.read(sent)._replace(model=sent.get("model"), headers=self.headers)
        call = self.server.next_call(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in protocol.stream(call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())

    def log_message(self, *_):
        pass


class MockModel(ThreadingHTTPServer):
    def __init__(self, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = "http://{}:{}".format(*listener.getsockname())
        self._performance = Performance({})
        self._failures = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    @property
    def conversations(self):
        """So far, for a step that needs what its model was told."""
        return self._performance.conversations

    def next_call(self, request):
        try:
            return self._performance.next_call(request)
        except Exception as failure:  # a host would retry an HTTP error for minutes
            failure.add_note(f"The conversation so far: {request.history[-3:]}")
            self._failures.append(failure)
            return None

    @contextmanager
    def playing(self, script):
        """Yields the conversations by name, and raises afterwards what a step raised."""
        self._performance, self._failures = Performance(script), []
        yield self._performance.conversations
        if self._failures:
            raise self._failures[0]
