"""Keep what a preview has read, so that the import that follows need not read the file again.

A process keeps its latest plan only. Where that is not the one wanted, the import reads the file as usual.
"""

import copyreg
import pickle
import threading
from dataclasses import fields
from operator import attrgetter
from typing import IO, Any, NamedTuple

from annotations.spreadsheets.imports.plans import Entry, ItemFacts, Plan

KEPT_SECONDS = 600


class _Kept(NamedTuple):
    source: object
    # A compact copy, which the preview's trial run cannot change. It never leaves this process.
    pickled: bytes
    spool: IO[bytes] | None
    expiry: threading.Timer


def _pickle_by_fields(kind: type[Any]) -> None:
    """For what a plan has one of in each row. The usual way takes several times as long."""
    values = attrgetter(*(field.name for field in fields(kind)))
    copyreg.pickle(kind, lambda row: (kind, values(row)))


_pickle_by_fields(Entry)
_pickle_by_fields(ItemFacts)
_lock = threading.RLock()
_kept: list[_Kept] = []


def plan_keep(plan: Plan, source: object) -> None:
    """Takes the plan's spool from it. `source` is all that went into the reading."""
    spool, plan.spool = plan.spool, None
    kept = _Kept(source, pickle.dumps(plan), spool, threading.Timer(KEPT_SECONDS, plan_forget))
    kept.expiry.daemon = True
    with _lock:
        plan_forget()
        _kept.append(kept)
        kept.expiry.start()


def plan_take(source: object) -> Plan | None:
    """The caller closes its spool."""
    with _lock:
        if not _kept or _kept[0].source != source:
            return None
        kept = _kept.pop()
    kept.expiry.cancel()
    plan: Plan = pickle.loads(kept.pickled)
    plan.spool = kept.spool
    return plan


def plan_forget() -> None:
    with _lock:
        if _kept:
            kept = _kept.pop()
            kept.expiry.cancel()
            if kept.spool:
                kept.spool.close()
