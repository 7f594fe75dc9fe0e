"""Give a study of release 0.1.0 or 0.2.0 the records that later code relies on.

A migration runs this on the database's studies, and the import of an earlier package on the study that it makes.
"""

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
    _strata_infer(rows, study_id)
    views = rows("LabelView", study=study_id, extent="prediction", decision__verdict=None)
    for took_part in ("member__is_rater", "member__is_adjudicator"):
        views.filter(**{took_part: True}).update(may_sway=True)
    views.filter(member__assignments__isnull=False).update(may_sway=True)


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
