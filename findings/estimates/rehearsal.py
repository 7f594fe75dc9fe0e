"""What a sample would have told, in a study whose answer is known."""

from dataclasses import replace

import numpy as np

from annotations.models import Study
from annotations.predictions.reading import tried_ids
from annotations.rounds.population import population_read
from bugstudy.analysis.dataset import Dataset
from bugstudy.analysis.population import Stratum
from bugstudy.errors import Refusal
from findings.tables.predictors import predictors_of


def rehearsed(study: Study, dataset: Dataset, size: int, seed: int) -> Dataset:
    """As if only `size` items, drawn at random, had been decided."""
    population = dataset.population or population_read(study)
    population = replace(
        population.without(set(population.removed_ids)), dimension_strata={}, tried_ids=sorted(tried_ids(study))
    )
    if len(population.decided_ids) < len(population.ids) or dataset.as_of:
        raise Refusal("A rehearsal needs today's decisions of a study in which every candidate is decided.")
    if not 0 < size <= len(population.ids):
        raise Refusal(f"A rehearsal draws 1 to {len(population.ids):,} items.")
    drawn = sorted(np.random.default_rng(seed).choice(population.ids, size, replace=False).tolist())
    strata, kept = [Stratum(population.ids, drawn, size / len(population.ids))], set(drawn)
    copies = [pair for pair in population.duplicates if pair[0] in kept]
    # The classifier has learnt from labels that the sample would not have had.
    models = predictors_of(study, with_classifier=False)
    return replace(
        dataset,
        bugs=tuple(bug for bug in dataset.bugs if bug.candidate_id in kept),
        population=replace(
            population, decided_ids=drawn, strata=strata, duplicates=copies, read_predictors=lambda: models
        ),
        provenance=(
            *dataset.provenance,
            f"A rehearsal: only {size:,} items, drawn with seed {seed}, count as decided.",
        ),
    )
