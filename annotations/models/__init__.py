from annotations.models.codebook import Code, CodebookChange, Dimension, ExclusionReason
from annotations.models.decisions import Decision, Dispute, Snapshot, SnapshotEntry
from annotations.models.discussions import Remark
from annotations.models.imports import Import
from annotations.models.proposals import HeldProposal
from annotations.models.rounds import Annotation, Assignment, Round, RoundRater
from annotations.models.studies import Candidate, Member, Project, Study, study_lock
from annotations.models.suggestions import Suggestion, SuggestionSet, SuggestionSighting
from annotations.models.teams import Invitation, PasswordReset, TeamEvent
from annotations.models.verdicts import Bug, Label, Verdict

__all__ = [
    "Annotation",
    "Assignment",
    "Bug",
    "Candidate",
    "Code",
    "CodebookChange",
    "Decision",
    "Dimension",
    "Dispute",
    "ExclusionReason",
    "HeldProposal",
    "Import",
    "Invitation",
    "Label",
    "Member",
    "PasswordReset",
    "Project",
    "Remark",
    "Round",
    "RoundRater",
    "Snapshot",
    "SnapshotEntry",
    "Study",
    "Suggestion",
    "SuggestionSet",
    "SuggestionSighting",
    "TeamEvent",
    "Verdict",
    "study_lock",
]
