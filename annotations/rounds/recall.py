"""The selection's recall, for the page of a recall round."""

from annotations.access.blindness import decided_items
from annotations.access.viewer import Viewer
from annotations.rounds.population import population_read
from bugstudy.analysis.codebook import Codebook
from bugstudy.analysis.dataset import Bug, Dataset, Project
from bugstudy.analysis.survey.recall import Recall, recall_of


def recall_estimate(viewer: Viewer) -> Recall:
    """Estimate it from all recall rounds, or refuse with the reason. It needs no labels, so it reads none."""
    rows = decided_items(viewer).with_bugs().values_list("id", "item_id", "project_id")
    bugs = tuple(Bug(id, 0, item_id, project_id, {}) for id, item_id, project_id in rows)
    projects = tuple(Project(*row) for row in viewer.study.projects.values_list("id", "name"))
    return recall_of(Dataset(Codebook(()), projects, bugs, population=population_read(viewer.study)))
