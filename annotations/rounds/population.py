"""Read a study's candidates and draws, for the sample's account."""

from annotations.models import VERDICT, Study, day_of, study_day
from annotations.rounds.draws import DrawRecord
from annotations.rounds.missed import missed_of
from bugstudy.analysis.population import Population
from bugstudy.database.bulk import raw_rows


def population_read(study: Study, draws: DrawRecord | None = None) -> Population:
    """Read everything but what rests on labels: the predictions, and which bugs were asked which dimension."""
    draws = draws or DrawRecord(study)
    strata, selected = draws.closed(), study.candidates.selected()
    framed = {id for stratum in strata for id in stratum.member_ids}
    fields = ("id", "project_id", study_day(study, "item__"), "is_selected", VERDICT, f"{VERDICT}__duplicate_of")
    everything = list(raw_rows(study.candidates.in_population().order_by("id").values_list(*fields)))
    rows = [row for row in everything if row[3] or row[0] in framed]
    dropped = list(selected.dropped_by_the_rule().values_list("id", "reason"))
    return Population(
        ids=[row[0] for row in rows],
        project_ids=[row[1] for row in rows],
        days=[day_of(row[2]) for row in rows],
        decided_ids=[row[0] for row in rows if row[3] and row[4]],
        waiting_ids=list(selected.undecided().disputed().values_list("id", flat=True)),
        strata=strata,
        removed_ids=[row[0] for row in rows if not row[3]],
        kept_ids=[id for id, reason in dropped if reason],
        outside_ids=[id for id, reason in dropped if not reason],
        duplicates=[(row[0], row[5]) for row in rows if row[3] and row[5]],
        dimension_strata=draws.by_dimension(),
        missed=missed_of(study, {row[0] for row in everything}),
    )
