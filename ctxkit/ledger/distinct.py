"""Count each request once, and keep to the period."""

import numpy as np

from ctxkit import clock
from ctxkit.ledger.tables import COUNTS, Numbers, Tables, among, numbers, rows_at, with_numbers
from ctxkit.params import Params


def without_copies(tables: Tables) -> Tables:
    """Of a request's copies, the one in the original thread stays, with the largest usage that any of them logged."""
    requests = tables["requests"]
    key = numbers(requests, "key")
    ordered = np.sort(key)
    copies = np.flatnonzero(among(key, ordered[1:][ordered[1:] == ordered[:-1]]))
    if not len(copies):
        return tables
    rivals, key = rows_at(requests, copies), key[copies]
    thread = numbers(rivals, "thread")
    everyone = numbers(requests, "thread")
    threads, lengths = np.unique(everyone[among(everyone, np.unique(thread))], return_counts=True)
    length = lengths[np.searchsorted(threads, thread)]
    original = copies[_first_of_each(key, numbers(rivals, "opened"), -length, -numbers(rivals, "output"), -copies)]
    fullest = copies[_first_of_each(key, *(-numbers(rivals, name) for name in ("output", *COUNTS[:3])))]
    for name in (*COUNTS, "cache_write_1h"):
        values = numbers(requests, name)
        if (values[original] != values[fullest]).any():
            values = values.copy()
            values[original] = values[fullest]
            requests = with_numbers(requests, name, values)
    keep = np.ones(len(requests), bool)
    keep[copies] = False
    keep[original] = True
    return only(tables | {"requests": requests}, keep)


def within_period(tables: Tables, params: Params) -> Tables:
    time, zone = numbers(tables["requests"], "time"), params.timezone
    keep = np.ones(len(time), bool)
    if params.since:
        keep &= time >= clock.instant(params.since, zone)
    if params.until:
        keep &= time < clock.end_of(params.until, zone)
    if params.last_days and keep.any():
        day = clock.local(time, zone) // clock.DAY
        keep &= day > day[keep].max() - params.last_days
    return only(tables, keep)


def only(tables: Tables, keep: Numbers) -> Tables:
    """Leave requests out, and with them the credit for the calls that they made."""
    if keep.all():
        return tables
    requests, items = tables["requests"], tables["items"]
    # Thread ids are far apart, so adding the step gives an id for the pair.
    gone = (numbers(requests, "thread") + numbers(requests, "step"))[~keep]
    thread, step = numbers(items, "thread"), numbers(items, "step")
    credited = np.where(among(thread + step, gone), 0, step)
    return tables | {"requests": rows_at(requests, keep), "items": with_numbers(items, "step", credited)}


def _first_of_each(key: Numbers, *order: Numbers) -> Numbers:
    ranked = np.lexsort((*reversed(order), key))
    first: Numbers = ranked[np.r_[True, key[ranked][1:] != key[ranked][:-1]]]
    return first
