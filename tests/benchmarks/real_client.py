"""Check a predicted saving against what a real Claude Code is billed with and without an idle MCP server.

python -m tests.benchmarks.real_client --client PATH_TO_BINARY --work DIR
"""

import argparse
import contextlib
import json
import os
import shutil
import sys
import time
from pathlib import Path

from ctxkit.capture import process
from tests.benchmarks import real_client_mcp
from tests.benchmarks.real_client_billing import as_blocks
from tests.benchmarks.real_client_model import model_server

MODEL = "claude-opus-5-6"
SERVER = "tracker"
TOLERANCE = 0.03
SECONDS_PER_RUN = 180
MARKER = ".real-client"
MODULES = ("orders", "stock", "prices", "returns", "carriers", "invoices", "coupons", "reviews", "baskets")


def write_project(project):
    project.mkdir()
    for position, name in enumerate(MODULES):
        rule = 'def {0}_rule_{1}(amount):\n    """Apply rule {1} to {0}."""\n    return amount * {1} // {2}\n\n\n'
        (project / f"{name}.py").write_text("".join(rule.format(name, n, n + 7) for n in range(10 + 5 * position)))


def script(project):
    """Twelve replies: a listing, nine reads, a count and the answer."""
    calls = [
        ("Bash", {"command": "ls", "description": "List the modules"}),
        *(("Read", {"file_path": str(project / f"{name}.py")}) for name in MODULES),
        ("Bash", {"command": "wc -l orders.py baskets.py", "description": "Count lines"}),
    ]
    replies = [
        [
            {"type": "text", "text": f"Step {step}: I will use {tool}."},
            {"type": "tool_use", "id": f"toolu_{step:04}", "name": tool, "input": arguments},
        ]
        for step, (tool, arguments) in enumerate(calls, 1)
    ]
    return [*replies, [{"type": "text", "text": "Each module is a list of rules that scale an amount."}]]


def run_task(client, home, project, servers):
    home.mkdir()
    (home / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
    replies = script(project)
    with model_server(replies) as model:
        environment = {
            "HOME": str(home),
            "PATH": os.environ.get("PATH", os.defpath),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}",
            "ANTHROPIC_API_KEY": "not-a-key",
            "ENABLE_TOOL_SEARCH": "false",
            "MCP_CONNECTION_NONBLOCKING": "0",
            "MCP_CONNECT_TIMEOUT_MS": "20000",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        command = [client, "-p", "Read every module and say what the project does.", "--model", MODEL]
        command += ["--permission-mode", "default", "--allowedTools", "Read,Bash(ls),Bash(wc:*)"]
        with contextlib.chdir(project):
            outcome = process.run(command, environment, time.monotonic() + SECONDS_PER_RUN)
    if outcome.status != 0 or len(model.received) != len(replies):
        give_up(f"The client sent {len(model.received)} of {len(replies)} requests; {outcome.describe()}")
    for request in model.received:
        if any(tool["name"].startswith(f"mcp__{SERVER}__") for tool in request["tools"]) != bool(servers):
            give_up("The MCP server's tools were not resident in exactly the run that has the server.")
    if any(block.get("is_error") for sent in model.received[-1]["messages"] for block in as_blocks(sent["content"])):
        give_up("A tool call of the script failed.")
    return model.bill


def predict(work, home):
    parameters = work / "params.yaml"
    parameters.write_text(json.dumps({"sources": [{"harness": "claude-code", "path": str(home / ".claude")}]}))
    os.environ.update(CTXKIT_DATA=str(work / "data"), CTXKIT_CACHE=str(work / "cache"), HOME=str(home))
    import ctxkit  # isort: skip
    from ctxkit.measures import whatif  # isort: skip

    return whatif.saving(ctxkit.open(parameters).account, whatif.Remove(f"mcp:{SERVER}"))


def clear(work):
    """Empty the folder, but only if an earlier run of this check made it."""
    if (work / MARKER).exists():
        shutil.rmtree(work)
    elif work.exists() and (work.is_file() or any(work.iterdir())):
        give_up(f"{work} is in use. Name a new or empty folder.")
    work.mkdir(parents=True, exist_ok=True)
    (work / MARKER).touch()


def give_up(cause):
    print(cause, file=sys.stderr)
    sys.exit(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--client", required=True, help="the Claude Code binary")
    parser.add_argument("--work", required=True, type=Path, help="a folder for the two homes, emptied on a rerun")
    options = parser.parse_args()
    if not shutil.which(options.client):
        give_up(f"{options.client} is not a program.")
    client, work = os.path.abspath(shutil.which(options.client)), options.work.resolve()
    clear(work)
    project = work / "project"
    write_project(project)

    # The homes' names are equally long, because the prompt quotes the path.
    tracker = {SERVER: {"type": "stdio", "command": sys.executable, "args": [real_client_mcp.__file__]}}
    with_server = run_task(client, work / "home-1", project, tracker)
    without = run_task(client, work / "home-2", project, {})
    difference = with_server.dollars - without.dollars
    for label, bill in (("billed with", with_server), ("billed without", without)):
        print(f"{label:16}${bill.dollars:.6f}  {len(bill.requests)} requests, {dict(bill.tokens)}")
    print(f"{'difference':16}${difference:.6f}", flush=True)

    predicted = predict(work, work / "home-1")
    error = abs(predicted - difference) / difference
    print(f"{'prediction':16}${predicted:.6f}\n{'relative error':16}{error:.2%}")
    return 0 if error <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
