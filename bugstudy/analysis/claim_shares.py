"""Set a published share beside today's, for the same projects."""

from contextlib import suppress
from dataclasses import dataclass

from bugstudy.analysis.claim_results import ShareChange
from bugstudy.analysis.claim_subjects import Subject, any_of
from bugstudy.analysis.claims import PROJECT_FIGURE, Check
from bugstudy.analysis.codebook import name_key
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.shares import Conditions, Measure, Share
from bugstudy.analysis.survey.estimator import estimator_of
from bugstudy.analysis.table import fixed
from bugstudy.errors import Refusal


@dataclass(frozen=True)
class Baseline:
    share: Share
    bugs: int
    # The figure as it is shown, without its percent sign.
    figure: str
    # Today's bugs that it can be compared with.
    base: Conditions
    projects: tuple[str, ...] = ()
    remark: str = ""
    # Where `figure` is weighted to today's mix of projects: the figure that the earlier study gave for them.
    published: str = ""


@dataclass(frozen=True)
class Likeness:
    """Today's bugs as far as an earlier study's shares can be compared with them."""

    dataset: Dataset
    # What was done to make the two alike, or why that cannot be done.
    remark: str = ""
    refusal: str = ""


def _published(percent: str, bugs: str) -> Share:
    return Share(float(percent) / 100, int(bugs))


def baseline_of(check: Check, subject: Subject, measure: Measure, *, in_todays_mix: bool) -> Baseline:
    """With `in_todays_mix`, each project's published share weighs as much as the project does today.

    Projects differ, so a sample with more of one would otherwise move a share though no project had changed.
    """
    published = {
        name_key(name): _published(*match.groups())
        for name, figure in check.get("by_project", {}).items()
        if (match := PROJECT_FIGURE.fullmatch(figure))
    }
    present = subject.projects() if published else []
    common = [project for project in present if name_key(project.name) in published]
    names = tuple(project.name for project in common)
    if not common or (len(common) == len(present) == len(published) and not in_todays_mix):
        remark = "The published share is of other projects." if present and not common else ""
        whole = _published(check["is"], check["of"])
        return Baseline(whole, int(check["of"]), check["is"], subject.base, names, remark)

    base, remarks = subject.base, []
    if len(common) < len(present):
        base = (*base, "project:" + ",".join(str(project.id) for project in common))
    if len(common) < max(len(present), len(published)):
        listed = ", ".join(names) if len(names) <= 5 else f"the {len(names)} projects that both studies have"
        remarks.append(f"Both shares are of {listed} only.")
    shares = [published[name_key(name)] for name in names]
    bugs = sum(share.effective_bugs for share in shares)
    weights = [share.effective_bugs / bugs for share in shares]
    pooled = sum(weight * share.fraction for weight, share in zip(weights, shares, strict=True))
    if in_todays_mix and len(common) > 1:
        weights = [measure((f"project:{project.id}",), base).fraction for project in common]
    fraction = min(1, sum(weight * share.fraction for weight, share in zip(weights, shares, strict=True)))
    effective = 1 / sum(weight**2 / share.effective_bugs for weight, share in zip(weights, shares, strict=True))
    given = check["is"] if len(common) == len(published) else fixed(100 * pooled)
    then = Share(fraction, effective)
    # A sampled study's whole share is weighted, so it need not be the mean of its projects' by their numbers of bugs.
    if fixed(100 * fraction) == fixed(100 * pooled) and abs(100 * fraction - float(given)) < 0.5:
        return Baseline(then, int(bugs), given, base, names, " ".join(remarks))
    remarks.append(f"The published {given}% is weighted to today's mix of projects.")
    return Baseline(then, int(bugs), fixed(100 * fraction), base, names, " ".join(remarks), given)


def share_change(subject: Subject, baseline: Baseline, now: Share, *, are_comparable: bool = True) -> ShareChange:
    then, (low, high) = baseline.share, now.change_interval(baseline.share)
    return ShareChange(
        name=subject.name + subject.where,
        projects=baseline.projects,
        then=then.percent,
        then_bugs=baseline.bugs,
        then_interval=then.interval(),
        now=now.percent,
        now_bugs=estimator_of(subject.dataset).account.count(*baseline.base),
        now_interval=now.interval(),
        change=now.percent - then.percent if are_comparable else None,
        change_interval=(low, high) if are_comparable else None,
        has_moved=not low <= 0 <= high if are_comparable else None,
        published=float(baseline.published) if baseline.published else None,
    )


def published_share(check: Check, subject: Subject) -> Check | None:
    """A check that holds the subject's share, in all and by project, for a later study to be compared with."""
    code = (any_of(*subject.codes),)

    def figures(*project: str) -> tuple[str, int]:
        estimator = estimator_of(subject.dataset)
        measure = estimator.from_people if estimator.account.is_census else estimator.for_verdict
        share = measure(code, (*subject.base, *project))
        return fixed(share.percent), max(1, round(share.effective_bugs))

    if not (projects := subject.projects()):
        return None
    percent, bugs = figures()
    by_project = {}
    for project in projects:
        # A project with too few drawn items has no share of its own.
        with suppress(Refusal):
            by_project[project.name] = "{}% of {}".format(*figures(f"project:{project.id}"))
    kept = {field: check[field] for field in ("dimension", "code", "among", "project") if field in check}
    return {"kind": "share", **kept, "is": percent, "of": str(bugs)} | (
        {"by_project": by_project} if by_project else {}
    )
