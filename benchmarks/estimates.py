"""Whether the estimates' intervals hold the truth, and what a model's labels are worth.

    python -m benchmarks.estimates SHARED [--draws 2000] [--parts coverage classifier probabilities trends references]

SHARED holds paper/dataset.xlsx, model-labels/ and history/. The part `references` needs ppi-python
and samplics. It exits with 1 where a goal is missed.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from bugstudy.analysis.population import Population, Predictor, Stratum
from bugstudy.analysis.survey.estimator import Estimator
from bugstudy.launcher import set_up_django
from tests.simulation import KEYS, SCENARIOS, World, false_trends, recorded_labels

LEAST_WORTH = {"root_cause": 1.55, "symptom": 1.15, "stage": 1.9}
LEAST_WITH_PROBABILITIES = {"root_cause": 2.0, "symptom": 1.35, "stage": 2.7}
PARTS = ("coverage", "classifier", "probabilities", "trends", "references")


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
    world = World(paper, model)
    trained = classifier_trainer(study, world, arguments.shared)
    for count in (100, 300):
        yield report("with the classifier", count, world.outcomes(count, arguments.draws, trained), LEAST_WORTH)


def probabilities(study, paper, model, arguments):
    """The recorded probabilities are imported as a user's would be, and the study is cut down to their items."""
    from annotations.spreadsheets.imports.mapping import Mapping
    from annotations.spreadsheets.imports.services import labels_import
    from bugstudy.accounts.services import owner_get_or_create
    from findings.tables.predictors import predictors_of

    for name in ("without_examples", "with_examples"):
        mapping = Mapping(item="url", model=name, probabilities=tuple((key, f"{name}.{key}") for key in KEYS))
        path = arguments.shared / "model-labels/probabilities.jsonl"
        labels_import(study=study, path=path, mapping=mapping, user=owner_get_or_create())
    models = {each.name: each for each in predictors_of(study)}
    best, plain = models["with_examples"], models["without_examples"]
    paper = replace(paper, bugs=tuple(bug for bug in paper.bugs if bug.candidate_id in best.answered_ids))
    print(f"{len({bug.candidate_id for bug in paper.bugs})} items have probabilities")
    cases = {
        "without examples, its label and confidence": ([replace(plain, others=())], {}),
        "without examples": ([plain], {}),
        "with examples": ([best], LEAST_WITH_PROBABILITIES),
        "both runs": ([best, plain], LEAST_WITH_PROBABILITIES),
    }
    for name, (given, least) in cases.items():
        draws = arguments.draws if given == [best] else arguments.draws // 4
        yield report(name, 300, World(paper, given).outcomes(300, draws), least)
        print(f"  on items that are no copies: {worth_without_copies(paper, given)}")
    trained = classifier_trainer(study, world := World(paper, [best]), arguments.shared)
    outcomes = world.outcomes(300, arguments.draws // 4, trained)
    yield report("with examples and the classifier", 300, outcomes, LEAST_WITH_PROBABILITIES)
    guessed = trained(np.arange(len(world.ids)))
    firsts = dict(zip(*np.unique(world.originals, return_index=True)[::-1], strict=True))
    rows = [(firsts[int(id)], *rest) for id, *rest in guessed.labels if int(id) in firsts]
    learnt = replace(guessed, answered_ids=list(firsts.values()), labels=rows)
    print(f"  on items that are no copies: {worth_without_copies(paper, [best, learnt])}")


def worth_without_copies(paper, predictors):
    """Copies of an item let the correction learn that item itself. Here each is predicted from the other items."""
    ids = sorted({bug.candidate_id for bug in paper.bugs})
    # An undecided twin of each item, with the same predictions, gives the sample something to stand for.
    everyone, twins = [*ids, *(-id for id in ids)], []
    for each in predictors:
        labels, others = ([*rows, *((-id, *rest) for id, *rest in rows)] for rows in (each.labels, each.others))
        twins.append(replace(each, answered_ids=everyone, labels=labels, others=others))
    days, projects = [None] * len(everyone), [paper.projects[0].id] * len(everyone)
    population = Population(everyone, projects, days, ids, [], [Stratum(everyone, ids, 0.5)], twins.copy)
    estimator, worths = Estimator(replace(paper, population=population)), []
    for key in KEYS:
        dimension = paper.codebook.by_key[key]
        cells = [((f"code:{code.id}",), (f"coded:{dimension.id}",)) for code in dimension.children()]
        alone, helped = (sum(estimator.ratio(*c, uses_models=way).variance for c in cells) for way in (False, True))
        worths.append(f"{key} {alone / helped:.2f}")
    return ", ".join(worths)


def classifier_trainer(study, world, shared):
    """It is trained anew on each sample. Copies of one item are never on both sides of a fold."""
    from annotations.predictions.sources.classifier.classifier import as_probabilities, held_out
    from annotations.predictions.sources.classifier.material import documents_of, examples_of, lessons_of
    from annotations.predictions.sources.classifier.training import GUESSES
    from annotations.verdicts.current_codebook import codebook_of
    from annotations.verdicts.storage import answers_read
    from benchmarks.suggestions import history_store

    history_store(study, shared / "history")
    verdict_ids = dict(study.candidates.decided().order_by("id").values_list("id", "decision__verdict_id"))
    verdicts = answers_read(verdict_ids.values())
    answers = {id: verdicts[verdict_id] for id, verdict_id in verdict_ids.items()}
    dimensions = [codebook_of(study).by_key[key] for key in KEYS]
    learner, lessons = lessons_of([(each, examples_of(each, answers)) for each in dimensions], documents_of(answers))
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
                best = as_probabilities(scores, allows_many=False)[np.arange(len(scores)), columns]
                labels.append(np.column_stack([world.ids, np.array(lesson.codes)[columns][place], best[place]]))
        return Predictor("classifier", True, world.ids, np.vstack(labels))

    return trained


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
        from annotations.access.viewer import Owner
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
