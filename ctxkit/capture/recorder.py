"""A loopback server that keeps the bodies of model requests and answers each with an error."""

import gzip
import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, Self

import zstandard

_ANSWER = b'{"type":"error","error":{"type":"api_error","message":"Recorded by ctxkit; no model is here."}}'


class Recorder(ThreadingHTTPServer):
    def __init__(self, endpoint: str, refusal_status: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = endpoint
        self.refusal_status = refusal_status
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.arrived = threading.Event()  # set by the first request that declares tools
        self._requests: list[tuple[int, dict[str, Any]]] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *raised: object) -> None:
        self.shutdown()
        self.server_close()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would look its own name up, which can take seconds

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that is stopped in mid-request is no cause for a traceback."""

    def keep(self, content: bytes) -> None:
        body = json.loads(content)
        if isinstance(body, dict) and ("messages" in body or "input" in body):
            self._requests.append((len(content), body))
            if body.get("tools") or b'"additional_tools"' in content:
                self.arrived.set()

    def request(self) -> dict[str, Any] | None:
        """The largest body: side requests, such as for a session's title, lack the resident layer."""
        return max(self._requests, key=lambda kept: kept[0])[1] if self._requests else None


class _Handler(BaseHTTPRequestHandler):
    server: Recorder

    def do_POST(self) -> None:
        try:
            content = self._content()
            if self.path.partition("?")[0] != self.server.endpoint:
                return self._answer(404)
            self.server.keep(content)
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError):
            return self._answer(400)
        return self._answer(self.server.refusal_status)

    def do_GET(self) -> None:
        self._answer(404)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _content(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() == "chunked":
            content = b""
            while size := int(self.rfile.readline().partition(b";")[0], 16):
                content += self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        else:
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        match self.headers.get("Content-Encoding"):
            case "gzip":
                return gzip.decompress(content)
            case "zstd":
                return zstandard.ZstdDecompressor().decompressobj().decompress(content)
        return content

    def _answer(self, status: int) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(_ANSWER)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(_ANSWER)
