"""The database tables of studies and their work."""

from annotations.models.candidates import (
    VERDICT,
    Candidate,
    CandidateQuerySet,
    day_of,
    item_moment,
    study_day,
    study_moment,
)
from annotations.models.codebook import Code, Dimension, ExclusionReason
from annotations.models.decisions import Decision, Dispute, DisputeQuerySet, LabelOrigin
from annotations.models.discussions import Remark
from annotations.models.events import Event
from annotations.models.evidence import Allowance, KeptText, Overwritten
from annotations.models.fixes import FixChoice, FixOrigin, FixPhrase, ProposedFix
from annotations.models.imports import Import
from annotations.models.label_views import LabelView
from annotations.models.measurements import CarriedFacts
from annotations.models.memos import Memo
from annotations.models.predictions import (
    ModelExchange,
    ModelRun,
    Prediction,
    PredictionQuerySet,
    Probability,
    RunExample,
)
from annotations.models.proposals import HeldProposal
from annotations.models.remedies import Handover, Remedy
from annotations.models.rounds import Annotation, Assignment, Round, RoundRater
from annotations.models.seen_evidence import SeenEvidence
from annotations.models.snapshots import Snapshot, SnapshotEntry
from annotations.models.steps import BugMove, CodebookChange, CodebookStep, CodeVersion, DraftSource, StagedChanges
from annotations.models.strata import Stratum
from annotations.models.studies import Member, Project, Study, study_lock
from annotations.models.teams import Invitation, PasswordReset, TeamEvent
from annotations.models.verdicts import Bug, Label, Verdict

__all__ = [
    "VERDICT",
    "Allowance",
    "Annotation",
    "Assignment",
    "Bug",
    "BugMove",
    "Candidate",
    "CandidateQuerySet",
    "CarriedFacts",
    "Code",
    "CodeVersion",
    "CodebookChange",
    "CodebookStep",
    "Decision",
    "Dimension",
    "Dispute",
    "DisputeQuerySet",
    "DraftSource",
    "Event",
    "ExclusionReason",
    "FixChoice",
    "FixOrigin",
    "FixPhrase",
    "Handover",
    "HeldProposal",
    "Import",
    "Invitation",
    "KeptText",
    "Label",
    "LabelOrigin",
    "LabelView",
    "Member",
    "Memo",
    "ModelExchange",
    "ModelRun",
    "Overwritten",
    "PasswordReset",
    "Prediction",
    "PredictionQuerySet",
    "Probability",
    "Project",
    "ProposedFix",
    "Remark",
    "Remedy",
    "Round",
    "RoundRater",
    "RunExample",
    "SeenEvidence",
    "Snapshot",
    "SnapshotEntry",
    "StagedChanges",
    "Stratum",
    "Study",
    "TeamEvent",
    "Verdict",
    "day_of",
    "item_moment",
    "study_day",
    "study_lock",
    "study_moment",
]
