"""A loopback Messages API that plays a script of replies and bills every request."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.benchmarks.real_client_billing import Bill


def events(model, number, reply, usage):
    opening = {"id": f"msg_{number:04}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield "message_start", {"message": opening | {"stop_reason": None, "usage": usage | {"output_tokens": 1}}}
    for index, block in enumerate(reply):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield "content_block_start", {"index": index, "content_block": block | empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    stop_reason = "tool_use" if reply[-1]["type"] == "tool_use" else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": stop_reason, "stop_sequence": None}, "usage": usage}
    yield "message_stop", {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        server = self.server
        step = sum(message["role"] == "assistant" for message in request["messages"])
        reply = server.script[min(step, len(server.script) - 1)]
        with server.lock:
            usage = server.bill.charge(request, reply)
            server.received.append(request)
            number = len(server.received)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Request-Id", f"req_{number:04}")
        self.end_headers()
        for kind, fields in events(request["model"], number, reply, usage):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def model_server(script):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.bill, server.received, server.lock = script, Bill(), [], threading.Lock()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
