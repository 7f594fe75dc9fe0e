import pytest

from annotations.evidence.imported_text import ImportedText, items_import
from annotations.evidence.lookup import references_unify
from annotations.models import Candidate
from annotations.studies.services import project_add, study_create
from scrapers.items.references import reference_parse


@pytest.fixture
def other(team):
    """A study of another team."""
    return study_create(slug="other", name="Other", lead=team.outsider)


@pytest.fixture
def bring():
    """`bring(study, {link: ImportedText(...)})` stores what an import would, and returns its record."""

    def bring(study, brought_by_link):
        references = references_unify(study, list(map(reference_parse, brought_by_link)))
        brought = dict(zip(references, (each or ImportedText() for each in brought_by_link.values()), strict=True))
        record = study.imports.create(filename="labels.csv")
        project = study.projects.first() or project_add(study=study, name="Imported")
        for item_id in items_import(record, brought, brought.get).values():
            Candidate.objects.get_or_create(
                study=study, item_id=item_id, defaults={"project": project, "origin": "import"}
            )
        return record

    return bring
