"""A change that a reader could make, in words."""

from typing import Any, NamedTuple

import pandas as pd

from ctxkit import words
from ctxkit.measures import cache, reads, whatif
from ctxkit.measures.account import Account

_FOLDING = {
    "claude-code": "Turn tool search on (ENABLE_TOOL_SEARCH=true), and don't mark this server as always loaded.",
    "codex": "Let Codex defer it: take “deferred” out of this server's omit_tools_from in config.toml.",
    "dsh": "Put its tools in an on-demand group, behind a plugin that registers them when asked.",
}


class Action(NamedTuple):
    title: str
    how: str = ""
    assumes: str = ""
    evidence: str = ""
    worth: str = ""
    share: str = ""
    commands: tuple[tuple[str, str], ...] = ()


def priced(account: Account, change: whatif.Change, saving: float, plugins: pd.DataFrame | None = None) -> Action:
    action = described(account, change, plugins)
    if pd.isna(saving):
        return action._replace(worth="no price")
    share = words.percent(abs(saving) / account.total) if account.total else "0%"
    worth = words.money(saving, account.currency)
    return action._replace(worth=worth, share=f"{share} of the bill" if saving >= 0 else f"loses {share}")


def tried(account: Account, *changes: whatif.Change) -> list[Action]:
    """Each change replayed alone, best first. Those that would change nothing are left out."""
    savings = sorted(((whatif.saving(account, change), change) for change in changes), key=lambda pair: -pair[0])
    return [priced(account, change, saving)._replace(evidence="") for saving, change in savings if abs(saving) > 0]


def title(change: whatif.Change) -> str:
    match change:
        case whatif.Remove(owner, harness):
            return f"Switch off {owner}{_in(harness)}."
        case whatif.Fold(group):
            return f"Fold {group.name}{_in(group.harness)}."
        case whatif.Unfold(group):
            return f"Keep {group.name} resident{_in(group.harness)}."
        case whatif.CapReads(tokens):
            return f"Cap reads at {words.exact(tokens)} tokens."
        case whatif.StopRereading():
            return "Stop re-reading unchanged files."
        case whatif.ShortenOutput(share, reasoning_only):
            return f"Cut {'reasoning' if reasoning_only else 'output'} by {words.percent(share)}."
        case whatif.Restart(after):
            return f"Compact or start afresh every {words.counted(after, 'step')}."
        case whatif.CompactBeforePauses():
            return "Compact before a long pause."
        case whatif.CacheLifetime(minutes):
            return f"Use the {'one-hour' if minutes > 5 else 'five-minute'} cache throughout."
    return repr(change)


def described(account: Account, change: whatif.Change, plugins: pd.DataFrame | None = None) -> Action:
    action = Action(title(change))
    match change:
        case whatif.Remove(owner, harness):
            rows = {
                (row["owner"], row["harness"]): row for row in ([] if plugins is None else plugins.to_dict("records"))
            }
            action = switching_off(rows[owner, harness]) if (owner, harness) in rows else action
            return action._replace(assumes="Assumes that you won't miss it.", evidence="05-plugins.ipynb#what-to-do")
        case whatif.Fold(group, lost):
            how = _FOLDING.get(group.harness or "", "Have the agent defer its tools until they are asked for.")
            assumes = f"Charges each opening one more request and {words.percent(lost)} of the cached prefix."
            return Action(action.title, how, assumes, "04-fold.ipynb#your-groups")
        case whatif.Unfold(_, tokens):
            how = "Declare its tools from the start, so that no request is spent, and no cache lost, on opening them."
            assumes = f"Assumes the {words.short(tokens)} tokens of it that have been seen are all that it declares."
            return Action(action.title, how, assumes, "04-fold.ipynb#your-groups")
        case whatif.CapReads(tokens):
            found = reads.all_reads(account)
            over = found[found["size"] > tokens]
            how = (
                "Add to CLAUDE.md or AGENTS.md: “Search first, "
                f"then read at most {max(tokens // 12, 1)} lines.” {_files(over, 'went over')}"
            )
            return Action(action.title, how, "Assumes that the part read was enough.", "03-reads.ipynb#your-reads")
        case whatif.StopRereading():
            again = reads.all_reads(account).query("repeat")
            how = (
                "Add to CLAUDE.md or AGENTS.md: "
                f"“Don't re-read a file that hasn't changed.” {_files(again, 'fetched the same text again')}"
            )
            return Action(
                action.title, how, "Assumes that the earlier copy would have served.", "03-reads.ipynb#your-reads"
            )
        case whatif.ShortenOutput(_, reasoning_only):
            how = "Lower the reasoning effort for routine work (/model)" + (
                "." if reasoning_only else ", and ask for small edits and brief replies."
            )
            assumes = "Counts both the writing and its replay; assumes the work is as good."
            return Action(action.title, how, assumes, "02-replay.ipynb#what-history-is-made-of")
        case whatif.Restart(after, summary, reread):
            longer = account.thread_steps > after
            share = account.priced.loc[longer[account.priced["thread"]], "cost"].sum() / (account.total or 1)
            how = (
                "Run /compact, or open a new session, between tasks. "
                f"{words.counted(longer.sum(), 'thread')} ran longer "
                f"than that, for {words.percent(share)} of the bill."
            )
            assumes = _restart_costs(summary, reread)
            return Action(action.title, how, assumes, "06-bill.ipynb#by-position-in-the-session")
        case whatif.CompactBeforePauses(summary, reread):
            idle = cache.breaks(account).query("cause == @cache.IDLE")
            pauses, overpaid = words.counted(len(idle), "pause"), words.money(idle["overpaid"].sum(), account.currency)
            how = (
                f"Run /compact before you step away: {pauses} outlived the cache, "
                f"and overpaid {overpaid} to rebuild it."
            )
            return Action(action.title, how, _restart_costs(summary, reread), "06-bill.ipynb#cache-breaks")
        case whatif.CacheLifetime(minutes):
            how = (
                f"In Claude Code, {'set' if minutes > 5 else 'unset'} ENABLE_PROMPT_CACHING_1H{'=1' * (minutes > 5)}; "
                "a subscription chooses for you."
            )
            assumes = "Reprices every cache write, and replays your real pauses."
            return Action(action.title, how, assumes, "06-bill.ipynb#cache-breaks")
    return action


def switching_off(plugin: dict[Any, Any]) -> Action:
    size = plugin["tokens_per_request"]
    adds = "The logs don't show its size" if pd.isna(size) else f"It adds {words.short(size)} tokens to each request"
    calls = "was never called" if not plugin["calls"] else f"had {words.counted(plugin['calls'], 'call')}"
    how = f"{adds}, and it {calls} in {words.counted(plugin['requests'], 'request')}."
    if plugin["deferred"]:
        how += " Its tools are deferred already, so this is only their names and its instructions."
    commands = (("Off:", plugin["switch_off"]), ("On again:", plugin["switch_on"]))
    known = tuple((name, text) for name, text in commands if isinstance(text, str))
    return Action(title(whatif.Remove(plugin["owner"], plugin["harness"])), how, commands=known)


def _restart_costs(summary: int, reread: int) -> str:
    summary_size, reread_size = words.short(summary), words.short(reread)
    return f"Charges each restart a {summary_size}-token summary, {reread_size} tokens read again and a cold cache."


def _in(harness: str | None) -> str:
    return f" in {words.agent(harness)}" if harness else ""


def _files(found: pd.DataFrame, did: str) -> str:
    dearest = words.listed(reads.by_file(found)["file"].head(2))
    return f"{words.counted(len(found), 'read')} {did}; the dearest were of {dearest}." if len(found) else ""
