"""A model hub on loopback, which records all that it is sent."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from engine.text import hub
from engine.text.directory import MODEL_FILES
from engine.text.text_model import DEFAULT, DEFAULT_REVISION

MAIN = "1" * 40  # the commit of its main branch


def encoder_folder(folder, configs=None):
    """The default encoder's graph and tokenizer, with these JSON files beside them."""
    snapshot = hub.download_model(DEFAULT, DEFAULT_REVISION)
    for name in [*MODEL_FILES, *(configs or {})]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in MODEL_FILES:
            (folder / name).symlink_to(snapshot / name)
        else:
            (folder / name).write_text(json.dumps(configs[name]))
    return folder


@contextmanager
def mock_hub(folder):
    """It serves the folder under any name. Yields its address, and each request's path and
    user agent."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
    etags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
    tree = [{"type": "file", "path": n, "size": len(files[n]), "oid": etags[n]} for n in files]
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["User-Agent"]))
            revision, _, name = self.path.partition("/resolve/")[2].partition("/")
            body = json.dumps(tree).encode() if "/tree/" in self.path else files.get(name, b"")
            self.send_response(200 if body else 404)
            self.send_header("X-Repo-Commit", MAIN if revision == "main" else revision)
            self.send_header("ETag", etags.get(name, "none"))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_HEAD = do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def new_machine(home, address):
    """The variables of a user who has downloaded nothing, and opted out of nothing."""
    home.mkdir(exist_ok=True)
    opt_outs = "HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK", "HF_HUB_OFFLINE"
    return dict.fromkeys([*opt_outs, "ORT_DISABLE_TELEMETRY"], "") | {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "HF_HOME": str(home / "huggingface"),
        "HF_ENDPOINT": address,
        "NO_PROXY": "127.0.0.1",
    }


def assert_only_the_default_was_downloaded(requests, home):
    downloads = {f"/{DEFAULT}/resolve/{DEFAULT_REVISION}/{name}" for name in MODEL_FILES}
    assert {path for path, _ in requests} == downloads
    assert not [agent for _, agent in requests if "agent/" in agent or "torch/" in agent]
    # onnxruntime's telemetry would have left its device id and its queue of events.
    assert not [path for path in home.rglob("*") if "onnxruntime" in path.name.lower()]
