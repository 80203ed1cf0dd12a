import io
import json
import tomllib
from collections import Counter

import pytest
import zstandard

from ctxkit.demo import Shape, write_home

MARKER = "zq9leak"


def files(home):
    return {str(path.relative_to(home)): path.read_bytes() for path in home.rglob("*") if path.is_file()}


def rows(home, pattern):
    for path in sorted(home.glob(pattern)):
        data = path.read_bytes()
        if path.suffix == ".zstd":
            data = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True).read()
        yield from map(json.loads, data.splitlines())


def claude_code_usage(home):
    found = {}
    for row in rows(home, ".claude/projects/**/*.jsonl*"):
        if billed := row.get("attachment", {}).get("came"):
            found[billed["requestId"]] = billed["usage"]
        elif row["type"] == "assistant":
            found[row["requestId"]] = row["message"]["usage"]
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    return [[usage[name] for name in names] for usage in found.values()]


def codex_usage(home):
    records = (row for row in rows(home, ".codex/sessions/**/*.jsonl") if row["type"] == "token_usage_record")
    return [
        [usage["input_tokens"] - usage["cached_input_tokens"], usage["cached_input_tokens"], 0, usage["output_tokens"]]
        for usage in (row["payload"]["usage"] for row in records)
    ]


def dsh_usage(home):
    usages = (row.get("data", {}).get("usage") for row in rows(home, ".dsh/sessions/**/*.zstd"))
    names = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
    return [[usage[name] for name in names] for usage in usages if usage]


USAGE = {"claude-code": claude_code_usage, "codex": codex_usage, "dsh": dsh_usage}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    return folder, write_home(folder)


def test_the_seed_alone_decides_the_bytes(tmp_path):
    shape = Shape(sessions=4)
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        write_home(tmp_path / name, seed, shape)
    assert files(tmp_path / "first") == files(tmp_path / "again") != files(tmp_path / "other")


@pytest.mark.parametrize("harness", USAGE)
def test_a_recount_of_the_logs_equals_the_truth(story, harness):
    folder, truth = story
    requests = USAGE[harness](folder)
    assert min(map(min, requests)) >= 0
    names = ("input_uncached", "cache_read", "cache_write", "output")
    sums = dict(zip(names, map(sum, zip(*requests, strict=True)), strict=True))
    assert truth[harness].totals == {"requests": len(requests), **sums}


def test_tool_calls_equal_the_truth(story):
    folder, truth = story
    replies = (row for row in rows(folder, ".claude/projects/**/*.jsonl") if row["type"] == "assistant")
    blocks = (block for row in replies for block in row["message"]["content"])
    assert Counter(block["name"] for block in blocks if "name" in block) == truth["claude-code"].tool_calls
    calls = (row for row in rows(folder, ".dsh/sessions/**/*.zstd") if row["type"] == "tool/call")
    assert Counter(row["data"]["name"] for row in calls) == truth["dsh"].tool_calls


@pytest.mark.parametrize("harness", USAGE)
def test_the_story_has_every_kind_of_break_and_an_idle_server(story, harness):
    truth = story[1][harness]
    assert {"idle", "model-switch", "tool-change", "group-opened"} <= set(truth.breaks)
    assert "" not in truth.breaks
    assert not [name for name in truth.tool_calls if "cloud" in name or "calendar" in name]


def test_a_fixed_length_is_exact_and_stays_inside_the_window(tmp_path):
    write_home(tmp_path, shape=Shape(("codex",), sessions=2, steps=900))
    requests = codex_usage(tmp_path)
    assert len(requests) == 1800
    assert 200_000 < max(sum(request[:3]) for request in requests) < 258_400


def test_the_marker_is_in_private_text_but_in_no_tool_name(tmp_path):
    truth = write_home(tmp_path, shape=Shape(sessions=2, marker=MARKER))
    config = tomllib.loads((tmp_path / ".codex/config.toml").read_text())
    assert MARKER in config["mcp_servers"]["cloud"]["env"]["API_TOKEN"]
    assert all(MARKER in path.name for path in (tmp_path / ".claude/projects").iterdir())
    assert MARKER not in repr(truth)
