"""What `study.json` holds. A field that is not named here never leaves the installation, and is never read in."""

from dataclasses import dataclass

from django.db.models import Model

from annotations import models
from findings.models import ClaimTerms, StatedClaim

FORMAT = 4
# A study from a package of an earlier format has its decisions made again, by today's rules.
FIRST_FORMAT_WITH_EVENTS = 3
RECORDS_FILE = "study.json"
CHECKSUMS_FILE = "SHA256SUMS"
TABLES_FILE = "tables/all.json"
AGREEMENT_FILE = "agreement.json"

STUDY_FIELDS = ["name", "description", "credit", "is_synthetic", "preset", "inclusion_question", "selection"]
STUDY_FIELDS += ["kappa_threshold", "eras", "repeats", "repeated_selection", "rater_experience"]
ITEM_FIELDS = ["kind", "number", "commit", "url", "title"]
ITEM_DATES = ["created_at", "closed_at", "landed_at"]
FILE_FIELDS = ["filename", "status", "additions", "deletions"]


@dataclass(frozen=True)
class Section:
    model: type[Model]
    # The lookup from the model to its study.
    to_study: str
    field_names: str
    # References to records that do not exist yet when this section is loaded.
    late_names: str = ""

    @property
    def fields(self) -> list[str]:
        return self.field_names.split()

    @property
    def late(self) -> list[str]:
        return self.late_names.split()

    @property
    def all_fields(self) -> list[str]:
        return [*self.fields, *self.late]


# In the order of loading. Items and verdicts have forms of their own, and come just before they are needed.
SECTIONS = {
    "members": Section(models.Member, "study", "name is_model is_set_aside"),
    "projects": Section(models.Project, "study", "name since until selected_at selection_record"),
    "fix_phrases": Section(models.FixPhrase, "project__study", "project_id text"),
    "exclusion_reasons": Section(models.ExclusionReason, "study", "name is_retired"),
    "dimensions": Section(
        models.Dimension,
        "study",
        "key name definition kind is_optional allows_many none_name is_retired is_ordered measure without",
        "only_under_id",
    ),
    "codes": Section(
        models.Code,
        "dimension__study",
        "dimension_id name definition example paths position proposed_by_id",
        "parent_id state merged_into_id",
    ),
    "candidates": Section(
        models.Candidate,
        "study",
        "item_id project_id origin matched is_selected reason is_undone is_merged_away",
        "decision_id",
    ),
    "imports": Section(models.Import, "study", "filename checksum report created_at undone_at"),
    "rounds": Section(
        models.Round,
        "study",
        "name state seed sampling is_training is_imported shows_suggestions only_dimensions codebook "
        "opened_at closed_at shown_model is_open_coding",
        "shown_run_id",
    ),
    "events": Section(
        models.Event,
        "candidate__study",
        "candidate_id kind dimensions decides_item verdict_id round_id source_import_id member_id reason model "
        "created_at",
    ),
    "codebook_steps": Section(models.CodebookStep, "study", "member_id via note settings created_at", "undoes_id"),
    "codebook_changes": Section(
        models.CodebookChange,
        "study",
        "member_id step_id dimension_id action summary count draft_source drafted_by created_at",
    ),
    "code_versions": Section(
        models.CodeVersion,
        "step__study",
        "step_id code_id is_after name parent_id definition example state merged_into_id paths position",
    ),
    "bug_moves": Section(models.BugMove, "step__study", "event_id step_id position from_code_id to_code_id"),
    "decisions": Section(
        models.Decision,
        "candidate__study",
        "candidate_id revision verdict_id origin event_id round_id member_id reason source_import_id created_at",
    ),
    "label_origins": Section(
        models.LabelOrigin, "decision__candidate__study", "decision_id position dimension_id origin event_id"
    ),
    "disputes": Section(
        models.Dispute,
        "candidate__study",
        "candidate_id round_id reason raters_differ model opened_by_id opened_at closed_at decision_id",
    ),
    "assignments": Section(
        models.Assignment, "round__study", "round_id candidate_id rater_id position base_decision_id", "annotation_id"
    ),
    "annotations": Section(
        models.Annotation,
        "assignment__round__study",
        "assignment_id revision verdict_id dimensions note support is_flagged source_import_id created_at",
    ),
    "model_drafts": Section(
        models.StagedChanges, "study", "dimension_id source drafted_by details created_at closed_at"
    ),
    "memos": Section(models.Memo, "study", "code_id member_id text created_at"),
    "remedies": Section(
        models.Remedy, "study", "kind round_id sequel_id member_id reason item_count rating_count created_at"
    ),
    "seen_evidence": Section(
        models.SeenEvidence, "round__study", "round_id candidate_id has_description has_discussion has_patch"
    ),
    # A run's schema, examples' text, prompts and raw replies are files of their own, and are not read in.
    "model_runs": Section(
        models.ModelRun,
        "study",
        "model source accuracy is_current choice source_import_id settings instructions template revisions "
        "example_source run_by_id created_at",
    ),
    "run_examples": Section(models.RunExample, "run__study", "run_id number candidate_id folds is_private"),
    "predictions": Section(
        models.Prediction,
        "run__study",
        "run_id candidate_id verdict_id problem reason is_trial was_learnt created_at",
    ),
    "probabilities": Section(
        models.Probability, "prediction__run__study", "prediction_id position dimension_id code_id value only_ranks"
    ),
    "model_exchanges": Section(
        models.ModelExchange,
        "run__study",
        "run_id candidate_id cuts is_private problem was_too_long served_model served_build prompt_tokens "
        "reply_tokens revision fold examples_left_out parameters created_at",
    ),
    "prediction_views": Section(
        models.LabelView, "study", "extent candidate_id member_id model decision_id may_sway seen_at"
    ),
    "strata": Section(models.Stratum, "study", "round_id source_import_id name member_ids drawn_ids known_ids chance"),
    "snapshots": Section(models.Snapshot, "study", "name codebook collection context population created_at"),
    "snapshot_entries": Section(
        models.SnapshotEntry, "snapshot__study", "snapshot_id decision_id project_id day changed_lines measured turns"
    ),
    "claims": Section(StatedClaim, "study", "text checks generalises"),
    "claim_terms": Section(ClaimTerms, "study", "claim_id codebook collection"),
}
