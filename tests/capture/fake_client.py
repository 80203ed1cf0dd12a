"""Stands in for `claude` and `codex`. FAKE_CLIENT lists what it does; it reports to the folder FAKE_REPORTS."""

import gzip
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

does = os.environ.get("FAKE_CLIENT", "send").split()
reports = Path(os.environ["FAKE_REPORTS"])
codex = sys.argv[1] != "-p"
(reports / f"{sys.argv[1]}.json").write_text(json.dumps({"arguments": sys.argv[1:], "environment": dict(os.environ)}))
port = int(re.search(r"http://127\.0\.0\.1:(\d+)", " ".join(sys.argv))[1])


def post(content, path="/v1/responses" if codex else "/v1/messages?beta=true"):
    headers = {"Authorization": "Bearer header-secret"}
    if "gzip" in does:
        content, headers["Content-Encoding"] = gzip.compress(content), "gzip"
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", path, iter([content[:9], content[9:]]) if "chunks" in does else content, headers)
    connection.getresponse().read()


if sys.argv[1] == "debug":
    print("no such command" if "no-debug" in does else json.dumps([{"type": "message"}]))
    sys.exit()
if "spawn" in does:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    servers = [
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(30)"], process_group=group)
        for group in (None, 0)
    ]
    (reports / "pids").write_text(json.dumps([os.getpid(), *(server.pid for server in servers)]))
if "noise" in does:
    post(b"not json")
    post(b'{"messages": ["a title, please"]}')
    post(json.dumps({"messages": ["long" * 999]}).encode(), "/v1/messages/count_tokens")
if "send" in does:
    tools = [{"name": "t", "description": "é \ud83d", "input_schema": {"properties": {"metadata": {}}}}]
    identifiers = dict.fromkeys(("metadata", "client_metadata", "prompt_cache_key", "user"), "device-7")
    post(json.dumps({"input" if codex else "messages": ["hi"], "tools": tools, **identifiers}).encode())
if "hang" in does:
    time.sleep(30)
sys.exit("the client's last words")
