"""A proxy in front of a test's server, which fails on cue."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Gateway(ThreadingHTTPServer):
    """Each request takes the next of `faults`. The server has acted on it all the same: `lose`
    drops its answer, and `cut` drops the second half."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.behind, self.faults = server.http, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        answer = self.server.behind.request(
            self.command, self.path, content=body, headers=self.headers.items()
        )
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "lose":
            return
        self.send_response(answer.status_code)
        for name in {"content-type", "etag"} & set(answer.headers):
            self.send_header(name, answer.headers[name])
        self.send_header("content-length", len(answer.content))
        self.end_headers()
        self.wfile.write(answer.content[: len(answer.content) // 2 if fault == "cut" else None])

    do_GET = do_POST = do_PUT = do_DELETE = forward

    def log_message(self, *_):
        pass
