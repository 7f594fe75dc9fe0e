"""Whether the estimates' intervals hold the truth, and what a model's labels are worth.

    python -m benchmarks.estimates SHARED [--draws 2000] [--parts coverage classifier trends references]

SHARED holds paper/dataset.xlsx, model-labels/dl-compilers.csv and history/. The part `references` needs ppi-python
and samplics. It exits with 1 where a goal is missed.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from annotations.access.viewer import Owner
from benchmarks.suggestions import history_store
from bugstudy.analysis.population import Predictor
from bugstudy.analysis.survey.estimator import Estimator
from bugstudy.launcher import set_up_django
from tests.simulation import KEYS, SCENARIOS, World, false_trends, recorded_labels

LEAST_WORTH = {"root_cause": 1.55, "symptom": 1.15, "stage": 1.9}
PARTS = ("coverage", "classifier", "trends", "references")


def judged(text, is_met):
    print(text + ("" if is_met else "  MISSED"), flush=True)
    return is_met


def report(name, count, outcomes, least_worth):
    coverage = np.concatenate([outcome.coverage for outcome in outcomes.values()])
    worths = ", ".join(f"{key} {outcome.worth:.2f}" for key, outcome in outcomes.items())
    is_met = coverage.min() >= 0.93 and (count < 300 or coverage.mean() <= 0.98)
    is_met &= count < 300 or all(outcomes[key].worth >= least for key, least in least_worth.items())
    return judged(
        f"{name}, {count}: covers {coverage.min():.1%} at least, {coverage.mean():.1%} in the mean; worth {worths}",
        is_met,
    )


def coverage(study, paper, model, arguments):
    for name in arguments.scenarios:
        least = LEAST_WORTH if name == "plain" else dict.fromkeys(KEYS, 0.95) if "model" in name else {}
        for count in (100, 300):
            yield report(name, count, World(paper, model, name).outcomes(count, arguments.draws), least)


def classifier(study, paper, model, arguments):
    """It is trained anew on each sample. Copies of one item are never on both sides of a fold."""
    from annotations.predictions.sources.classifier.classifier import held_out
    from annotations.predictions.sources.classifier.material import documents_of, examples_of, lessons_of
    from annotations.predictions.sources.classifier.training import GUESSES
    from annotations.verdicts.current_codebook import codebook_of
    from annotations.verdicts.storage import answers_read

    history_store(study, arguments.shared / "history")
    verdict_ids = dict(study.candidates.decided().order_by("id").values_list("id", "decision__verdict_id"))
    verdicts = answers_read(verdict_ids.values())
    answers = {id: verdicts[verdict_id] for id, verdict_id in verdict_ids.items()}
    dimensions = [codebook_of(study).by_key[key] for key in KEYS]
    learner, lessons = lessons_of([(each, examples_of(each, answers)) for each in dimensions], documents_of(answers))
    world = World(paper, model)
    originals, place = np.unique(world.originals, return_inverse=True)
    terms = learner.features.terms_of(originals.tolist())

    def trained(drawn):
        labels = []
        for lesson in lessons.values():
            known = {
                id: lesson.targets[id][: len(lesson.codes)]
                for id in {*world.originals[drawn].tolist()} & lesson.targets.keys()
            }
            always = {key: row[: len(lesson.codes)] for key, row in lesson.descriptions.items()}
            whole = learner.fit(known | always)
            scores = terms @ whole.coefficients + whole.intercepts
            for fitted, unseen in held_out(learner, known, always):
                scores[np.searchsorted(originals, unseen)] = fitted.scores(unseen)
            for columns in np.argsort(-scores)[:, :GUESSES].T:
                best = scores[np.arange(len(scores)), columns].clip(0)
                labels.append(np.column_stack([world.ids, np.array(lesson.codes)[columns][place], best[place]]))
        return Predictor("classifier", True, world.ids, np.vstack(labels))

    for count in (100, 300):
        yield report("with the classifier", count, world.outcomes(count, arguments.draws, trained), LEAST_WORTH)


def trends(study, paper, model, arguments):
    for count, is_unequal in ((100, False), (300, False), (300, True)):
        rate = false_trends(arguments.draws, count, is_unequal=is_unequal)
        yield judged(
            f"no trend, {count}{' in equal numbers a year' if is_unequal else ''}: one found {rate:.1%}", rate <= 0.06
        )


def references(study, paper, model, arguments):
    yield from beside_samplics(paper, model)
    yield from beside_ppi(paper, model)


def beside_samplics(paper, model, draws=20):
    """People's labels alone, from unequal strata, with half of the items excluded."""
    from samplics.estimation import TaylorEstimator
    from samplics.utils.types import PopParam

    world, gaps, widths = World(paper, model, "half excluded"), [], {}
    world.scenario = "unequal strata"
    for _ in range(draws):
        estimator = Estimator(data := world.sampled(300))
        strata = data.population.strata
        rows = np.concatenate([each.drawn_ids for each in strata])
        stratum = np.repeat(range(len(strata)), [len(each.drawn_ids) for each in strata])
        weights, left = (
            1 / np.array([each.chance for each in strata])[stratum],
            {n: 1 - each.chance for n, each in enumerate(strata)},
        )
        for code, base in world.cells("root_cause"):
            ours = estimator.ratio(code, base, uses_models=False)
            if paper.count(*code) / len(paper.bugs) > 0.1:
                y, x = (estimator.frame.per_item(each)[rows] for each in (code, base))
                (theirs := TaylorEstimator(PopParam.ratio)).estimate(
                    y=y, x=x, samp_weight=weights, stratum=stratum, fpc=left
                )
                gaps += [ours.share.fraction / theirs.point_est - 1, ours.variance**0.5 / theirs.stderror - 1]
                widths.setdefault(code, []).append(
                    estimator.percent(code, base, uses_models=False).width / 100 / (theirs.upper_ci - theirs.lower_ci)
                )
    gap, means = max(map(abs, gaps)), list(map(np.mean, widths.values()))
    print(f"samplics: shares and standard errors differ by {gap:.1e} of them at most")
    text = f"  a code's intervals are {min(means):.3f} to {max(means):.3f} as wide in the mean"
    yield judged(f"{text}, and the widest one {max(map(max, widths.values())):.3f}", gap < 1e-6 and max(means) <= 1.1)


def beside_ppi(paper, model, draws=50):
    """Items with one bug, and the model's label with no confidence. Both speak of an endless population."""
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    ids = [bug.candidate_id for bug in paper.bugs]
    single = replace(paper, bugs=tuple(bug for bug in paper.bugs if ids.count(bug.candidate_id) == 1))
    gaps, widths = [], []
    for key in ("root_cause", "symptom"):
        codes = {code.id for code in paper.codebook.by_key[key].codes}
        said = {id: next(code for code, _ in labels if code in codes) for id, labels in model.items()}
        world = World(single, {id: [(code, 1)] for id, code in said.items()})
        guesses, by_code = np.array([said[each] for each in world.originals]), {}
        for _ in range(draws):
            estimator = Estimator(world.sampled(300))
            is_drawn = estimator.frame.design.is_drawn
            for code, base in world.cells(key):
                if single.count(*code) / len(single.bugs) > 0.1:
                    guess = (guesses == int(code[0].partition(":")[2])).astype(float)
                    given = estimator.frame.per_item(code)[is_drawn], guess[is_drawn], guess[~is_drawn]
                    (low,), (high,) = ppi_mean_ci(*given, alpha=0.05)
                    ours = estimator.general(code, base)
                    gaps.append(abs(ours.fraction - ppi_mean_pointestimate(*given)[0]) / ((high - low) / 2))
                    by_code.setdefault(code, []).append(np.diff(ours.estimate_interval())[0] / 100 / (high - low))
        widths += map(np.mean, by_code.values())
    print(f"ppi-python: shares differ by {np.mean(gaps):.2f} of its margin in the mean")
    text = f"  a code's intervals are {min(widths):.3f} to {max(widths):.3f} as wide in the mean"
    yield judged(text, np.mean(gaps) < 0.25 and max(widths) <= 1.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(BUGSTUDY_HOME=home, DATABASE_URL="")
        set_up_django()
        from annotations.spreadsheets.imports.paper import paper_import
        from bugstudy.accounts.services import owner_get_or_create
        from bugstudy.upgrading import prepare_database
        from findings.tables.selectors import study_dataset

        prepare_database()
        workbook = (arguments.shared / "paper/dataset.xlsx").read_bytes()
        study = paper_import(content=workbook, lead=owner_get_or_create()).study
        given = (
            study,
            study_dataset(Owner(study)),
            recorded_labels(study, arguments.shared / "model-labels/dl-compilers.csv"),
        )
        results = [is_met for part in arguments.parts for is_met in globals()[part](*given, arguments)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
