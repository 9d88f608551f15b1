"""A web host and DataPipe's two calls, on the loopback address, with failures to order."""

import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

EXPERIMENT_ID = "aB3dE6gH9jK2"


class StandIn:
    """`faults` lists what the next calls meet: None, an error's code, or one of these.

    "dropped" never arrives, and nor does "portal", a network's login page, or "error in a 200".
    "queued" gets a 202 and waits in `queue`. The others take effect, but the reply is "lost", is
    "held" until `release` is set, or is a "gateway" error, the 504 that comes after a minute.
    """

    def __init__(self, folder, conditions=32):
        self.conditions, self.drawn, self.files, self.heard = conditions, 0, {}, []
        self.queue = {}
        self.faults, self.release = {"condition": [], "data": []}, Event()
        # Two ports are two origins, as a host and the service are.
        handler = partial(Handler, self, directory=folder)
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), handler) for _ in range(2)]
        self.host, self.service = (f"http://127.0.0.1:{s.server_port}" for s in self.servers)
        for server in self.servers:
            Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.release.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def answer(self, call, body, queued):
        needed = ["experimentID", *["filename", "data"] * (call == "data")]
        if not all(isinstance(body.get(name), str) and body[name] for name in needed):
            return refusal("MISSING_PARAMETER")
        if body["experimentID"] != EXPERIMENT_ID:
            return refusal("EXPERIMENT_NOT_FOUND")
        if call == "condition":
            self.drawn += 1
            return 200, {"message": "Success", "condition": (self.drawn - 1) % self.conditions}
        if body["filename"] in self.files | self.queue:
            return refusal("FILE_EXISTS")
        (self.queue if queued else self.files)[body["filename"]] = body["data"]
        if queued:
            return 202, {"error": None, "message": "Data received."}
        return 201, {"message": "Success"}

    def records(self):
        return [json.loads(text) for text in self.files.values()]


def refusal(code):
    return 400, {"error": code, "message": "Refused."}


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, pipe, *args, **options):
        self.pipe = pipe
        super().__init__(*args, **options)

    def log_message(self, *_):
        pass

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Access-Control-Allow-Headers", "content-type")
        self.end_headers()
        self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

    def do_OPTIONS(self):
        self.reply(204, "")

    def do_POST(self):
        call = {"/api/condition/": "condition", "/api/data/": "data"}[self.path]
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.pipe.heard.append(f"{self.requestline}\n{self.headers}{text}")
        body = json.loads(text) if self.headers.get_content_type() == "application/json" else {}
        fault = self.pipe.faults[call].pop(0) if self.pipe.faults[call] else None
        if fault == "portal":
            self.reply(200, "<h1>Log in to use this network</h1>")
        elif fault == "error in a 200":
            self.reply(200, refusal("UPLOAD_ERROR")[1])
        elif fault and fault.isupper():
            self.reply(*refusal(fault))
        elif fault != "dropped":
            answer = self.pipe.answer(call, body, fault == "queued")
            if fault == "held":
                self.pipe.release.wait()
            elif fault == "gateway":
                self.reply(504, "<h1>Gateway Timeout</h1>")
            elif fault in (None, "queued"):
                self.reply(*answer)
