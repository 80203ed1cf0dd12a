import base64
import json
import plistlib

import pytest

from ctxkit.errors import BadInput

ELSEWHERE = "http://127.0.0.1:1"
PROVIDER = 'model_provider = "paid"\n'
PREFERENCES = "/Library/Managed Preferences"

REFUSED = {
    "claude-code": [
        ("~/.claude/settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, "BEDROCK"),
        ("~/.claude.json", {"env": {"CLAUDE_CODE_USE_VERTEX": 1}}, "VERTEX"),
        ("../.claude/settings.local.json", {"env": {"CLAUDE_CODE_USE_FOUNDRY": "true"}}, "FOUNDRY"),
        (".claude/settings.json", "{broken", "cannot be parsed"),
        (".claude/settings.json", [], "not a table"),
        ("/etc/claude-code/managed-settings.json", {"env": {"ANTHROPIC_BASE_URL": ELSEWHERE}}, "BASE_URL"),
        ("/etc/claude-code/managed-settings.json", {"env": {"ANTHROPIC_BASE_URL": ""}}, "BASE_URL"),
        ("/etc/claude-code/managed-settings.json", {"env": {"CLAUDE_CODE_USE_MANTLE": "1"}}, "MANTLE"),
        ("/etc/claude-code/managed-settings.d/10.json", {"env": {"https_proxy": ELSEWHERE}}, "https_proxy"),
        ("~/.claude/remote-settings.json", {"apiKeyHelper": "print-key"}, "apiKeyHelper"),
        (f"{PREFERENCES}/com.anthropic.claudecode.plist", plistlib.dumps({"policyHelper": "x"}), "policyHelper"),
    ],
    "codex": [
        ("/etc/codex/managed_config.toml", PROVIDER, "model_provider"),
        ("/etc/codex/requirements.toml", '"cli_auth_credentials_store"="file"', "credentials_store"),
        ("~/.codex/cloud-config-bundle-cache.json", {"contents": f"a = 1\n{PROVIDER}"}, "model_provider"),
        (
            f"{PREFERENCES}/com.openai.codex.plist",
            plistlib.dumps({"config_toml_base64": base64.b64encode(PROVIDER.encode()).decode()}),
            "model_provider",
        ),
        ("~/.codex/config.toml", f'profile = "work"\n[profiles.work]\n{PROVIDER}', "profile 'work'"),
        (".codex/config.toml", "= broken", "cannot be parsed"),
        ("~/.codex/.env", f"A=1\nexport ALL_PROXY={ELSEWHERE}\n", "ALL_PROXY"),
    ],
}


@pytest.mark.parametrize(
    ("harness", "name", "content", "cause"),
    [pytest.param(harness, *case, id=f"{harness}-{case[2]}") for harness, cases in REFUSED.items() for case in cases],
)
def test_refuses_before_starting_anything(machine, harness, name, content, cause):
    machine.write(name, content)
    with pytest.raises(BadInput, match=f"refused.*{name.rpartition('/')[2]}.*{cause}"):
        machine.capture(harness)
    assert not machine.started


def test_refuses_a_provider_switch_in_the_environment(machine, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    with pytest.raises(BadInput, match="environment sets CLAUDE_CODE_USE_BEDROCK"):
        machine.capture("claude-code")


@pytest.mark.parametrize(
    ("harness", "variable", "name", "content"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "settings.json", {"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}),
        ("codex", "CODEX_HOME", "managed_config.toml", PROVIDER),
    ],
)
def test_follows_a_moved_root(machine, monkeypatch, harness, variable, name, content):
    monkeypatch.setenv(variable, str(machine.project / "moved"))
    machine.write(f"moved/{name}", content)
    with pytest.raises(BadInput, match="refused"):
        machine.capture(harness)


def test_harmless_settings_pass(machine):
    machine.write("/etc/claude-code/managed-settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "0", "EDITOR": "vi"}})
    machine.write("~/.claude/settings.json", "")
    machine.write("/etc/codex/managed_config.toml", 'approval_policy = "never"')
    machine.write("~/.codex/config.toml", f"{PROVIDER}[profiles.unused]\n{PROVIDER}")
    assert machine.capture("claude-code") and machine.capture("codex")


@pytest.mark.parametrize(("harness", "first_argument"), [("codex", "exec"), ("codex", "debug"), ("claude-code", "-p")])
def test_keys_and_routes_are_not_inherited(machine, monkeypatch, harness, first_argument):
    keys = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY"]
    for name in [*keys, "ANTHROPIC_BASE_URL", "ANTHROPIC_UNIX_SOCKET", "OPENAI_BASE_URL", "HTTP_PROXY", "all_proxy"]:
        monkeypatch.setenv(name, "the-real-one")
    kept = {"TRACKER_TOKEN": "for-an-mcp-server", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "9"}
    for name, value in kept.items():
        monkeypatch.setenv(name, value)
    machine.capture(harness)
    seen = machine.seen(first_argument)
    assert "the-real-one" not in json.dumps(seen)
    assert kept.items() <= seen["environment"].items()
    assert "Proxy variables" in machine.said[1]


def test_claude_settings_are_outranked_by_the_flag(machine):
    theirs = ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_NEW_TOKEN", "HTTPS_PROXY", "ENABLE_TOOL_SEARCH"]
    machine.write("~/.claude/settings.json", {"apiKeyHelper": "print-key", "env": dict.fromkeys(theirs, "theirs")})
    machine.capture("claude-code")
    flag = json.loads(machine.seen("-p")["arguments"][-1])
    assert all(flag["env"][name] != "theirs" for name in theirs)
    assert (flag["apiKeyHelper"], flag["disableAllHooks"], flag["env"]["ENABLE_TOOL_SEARCH"]) == ("", True, "false")
