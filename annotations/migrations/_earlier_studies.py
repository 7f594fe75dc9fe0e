"""Give a study of release 0.1.0 or 0.2.0 the records that later code relies on.

A migration runs this on the database's studies, and the import of an earlier package on the study that it makes.
"""

import unicodedata
from collections import defaultdict
from typing import Any

# A draw's last item is hardly ever more than this many average gaps from the end of its pool.
LONGEST_GAP = 7


def study_upgrade(apps: Any, study_id: int) -> None:
    def rows(model: str, **conditions: Any) -> Any:
        return apps.get_model("annotations", model)._base_manager.filter(**conditions)

    for snapshot in rows("Snapshot", study=study_id).only("context"):
        rows("Snapshot", id=snapshot.id).update(context={"label_changes": "", "eras": []} | snapshot.context)
    for round in rows("Round", study=study_id, sampling__source="missed", sampling__has_key="drawn"):
        # Release 0.1.0 left items out only for lack of a keyword.
        round.sampling["drawn"].setdefault("missed_by", {"keywords": round.sampling["drawn"]["pool"]})
        round.save(update_fields=["sampling"])
    _names_compose(rows, study_id)
    _strata_infer(rows, study_id)
    _events_rebuild(rows, study_id)
    views = rows("LabelView", study=study_id, extent="prediction", decision__verdict=None)
    for took_part in ("member__is_rater", "member__is_adjudicator"):
        views.filter(**{took_part: True}).update(may_sway=True)
    views.filter(member__assignments__isnull=False).update(may_sway=True)


def _names_compose(rows: Any, study_id: int) -> None:
    """A name typed with separate accents is now the same as one with composed ones. The later twin is numbered."""
    codes = rows("Code", dimension__study=study_id).order_by("id")
    for code in codes.only("name", "name_key", "dimension", "parent", "merged_into"):
        siblings = rows("Code", dimension=code.dimension_id, parent=code.parent_id, merged_into=None)
        name, number = code.name, 1
        while (key := " ".join(unicodedata.normalize("NFC", name.casefold()).split())) != code.name_key:
            if code.merged_into_id or not siblings.filter(name_key=key).exists():
                rows("Code", id=code.id).update(name=name, name_key=key)
                break
            number += 1
            name = f"{code.name} ({number})"


def _strata_infer(rows: Any, study_id: int) -> None:
    """Release 0.1.0 kept only the size of a draw's pool. It drew in proportion, so one stratum is enough."""
    strata = rows("Stratum", study=study_id)
    standing = strata.exclude(round__state="voided")
    unrecorded = rows("Round", study=study_id, state__in=["closed", "open"], strata=None, sampling__source="new")
    # Ids only grow, so later arrivals have the highest.
    selected = list(rows("Candidate", study=study_id, is_selected=True).order_by("id").values_list("id", flat=True))
    for round in unrecorded.filter(sampling__drawn__pool__gt=0).order_by("opened_at"):
        record, earlier = round.sampling["drawn"], round.sampling.get("repeat_round_id")
        assigned = rows("Assignment", round=round.id)
        assigned = assigned.exclude(candidate__assignments__round=earlier) if earlier else assigned
        if not (drawn := sorted(set(assigned.values_list("candidate_id", flat=True)))):
            continue
        members = [id for id in selected if id <= drawn[-1]]
        tail = selected[len(members) : max(record["candidates"], len(members))]
        members += tail if len(tail) <= LONGEST_GAP * record["pool"] / len(drawn) else []
        before = rows("Decision", candidate__study=study_id, created_at__lt=round.opened_at)
        drawn_elsewhere = {id for ids in standing.values_list("drawn_ids", flat=True) for id in ids}
        known = set(before.values_list("candidate_id", flat=True)) - drawn_elsewhere - set(drawn)
        strata.create(
            study_id=study_id,
            round_id=round.id,
            member_ids=[id for id in members if id not in known],
            drawn_ids=drawn,
            chance=min(1, len(drawn) / record["pool"]),
        )


def _events_rebuild(rows: Any, study_id: int) -> None:
    """Those releases kept each item's decisions, and not the events behind them. Today's code then decides again."""
    rounds = rows("Round", study=study_id, closed_at__isnull=False).defer("codebook").in_bulk()
    every_key = set(rows("Dimension", study=study_id, measure="").values_list("key", flat=True))
    later_keys = {key for round in rounds.values() for key in round.only_dimensions}
    ids = list(rows("Candidate", study=study_id).order_by("id").values_list("id", flat=True))
    for start in range(0, len(ids), 2000):
        batch = {
            "candidate__study": study_id,
            "candidate__gte": ids[start],
            "candidate__lte": ids[start : start + 2000][-1],
        }
        decided = rows("Decision", **batch, verdict__isnull=False, source_import__undone_at=None)
        decisions, disputes = defaultdict(list), defaultdict(list)
        labels: dict[int, dict[Any, set[Any]]] = defaultdict(lambda: defaultdict(set))
        for decision in decided.select_related("verdict").order_by("revision"):
            decisions[decision.candidate_id].append(decision)
        for dispute in rows("Dispute", **batch).order_by("id"):
            disputes[dispute.candidate_id].append(dispute)
        given = rows("Label", bug__verdict__in=decided.values("verdict"))
        for verdict_id, key, *label in given.values_list(
            "bug__verdict", "dimension__key", "bug__position", "code", "value"
        ):
            labels[verdict_id][key].add(tuple(label))
        ratings = _ratings(rows, batch, rounds)
        events = [
            rows("Event").model(candidate_id=id, **fields)
            for id in ids[start : start + 2000]
            for fields in _item_events(
                ratings[id], decisions[id], disputes[id], labels, rounds, (every_key, later_keys)
            )
        ]
        rows("Event").bulk_create(events, batch_size=1000)


def _ratings(rows: Any, batch: dict[str, int], rounds: dict[int, Any]) -> dict[int, dict[int, dict[str, Any]]]:
    """By candidate and round, the event of the ratings. In the imported round it has the time of the item's last one."""
    ratings: dict[int, dict[int, dict[str, Any]]] = defaultdict(dict)
    given = rows("Assignment", **batch, round__in=list(rounds), annotation__isnull=False).order_by(
        "annotation__created_at"
    )
    for id, round_id, rated_at, import_id in given.values_list(
        "candidate", "round", "annotation__created_at", "annotation__source_import"
    ):
        round = rounds[round_id]
        event = ratings[id].setdefault(
            round_id, {"kind": "ratings", "round_id": round_id, "source_import_id": import_id}
        )
        event.update(dimensions=round.only_dimensions, decides_item=not round.only_dimensions)
        event.update(created_at=rated_at if round.is_imported else round.closed_at)
    return ratings


def _item_events(ratings: Any, decisions: list[Any], disputes: list[Any], labels: Any, rounds: Any, keys: Any) -> Any:
    """One item's events in order. An anonymous package has only days, so links between the records count too."""
    (every_key, later_keys), seen, before = keys, set(), None

    def reviews(closed_by: int | None) -> Any:
        for each in disputes:
            is_request = each.opened_by_id or each.model or not each.round_id
            if is_request and each.decision_id == closed_by and (closed_by or not each.closed_at):
                about = {"round_id": each.round_id, "member_id": each.opened_by_id, "model": each.model}
                yield {"kind": "review", "reason": each.reason, "created_at": each.opened_at} | about

    def in_order() -> list[dict[str, Any]]:
        return sorted(ratings.values(), key=lambda event: event["created_at"])

    for decision in decisions:
        settled = [each for each in disputes if each.decision_id == decision.id]
        is_by_raters = decision.origin in ("agreement", "single_rater")
        for event in in_order():
            is_own = event["round_id"] in (decision.round_id, *(each.round_id for each in settled))
            is_redone = is_own and rounds[event["round_id"]].is_imported and event["created_at"] > decision.created_at
            if (is_own or event["created_at"] <= decision.created_at) and not is_redone:
                own_time = (
                    {"created_at": decision.created_at}
                    if is_by_raters and event["round_id"] == decision.round_id
                    else {}
                )
                yield ratings.pop(event["round_id"]) | own_time
        # A verdict that comes again was only brought back, as by a void.
        if not is_by_raters and decision.verdict_id not in seen:
            yield from reviews(decision.id)
            new, old = labels[decision.verdict_id], labels[before.verdict_id if before else None]
            changed = {key for key in every_key if new.get(key) != old.get(key)}
            is_same = bool(before and before.verdict.bug_count == decision.verdict.bug_count > 0)
            if decision.origin == "adjudication":
                asked = rounds[decision.round_id].only_dimensions if decision.round_id in rounds else []
                decides = not (is_same and asked) or any(each.opened_by_id for each in settled)
                named = every_key - (later_keys - changed if is_same else set()) if decides else changed | set(asked)
            else:
                decides = not is_same or bool(changed & old.keys())
                named = changed | (new.keys() - later_keys if decides else set())
            source = {
                name: getattr(decision, name)
                for name in ("verdict_id", "round_id", "member_id", "source_import_id", "reason", "created_at")
            }
            yield {"kind": decision.origin, "dimensions": sorted(named), "decides_item": decides} | source
        seen.add(decision.verdict_id)
        before = decision
    yield from in_order()
    yield from reviews(None)
