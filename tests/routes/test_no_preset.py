"""A study of one's own hears nothing of the 2021 compiler study."""

import re

from annotations.models import Project, Study
from scrapers.models import Repository
from tests.routes.known import NO_PAGE, served_routes

TRACES = re.compile(
    r"(?i)(?:\bShen\b|\bTVM|\bGlow\b|\bnGraph|compiler(?!s)|deep learning|the paper's|ESEC|\b603\b).{0,40}"
)


def test_no_page_of_a_study_without_the_preset_speaks_of_the_paper(site, team):
    visit, root = site.visitor(team.lead.user), team.study.get_absolute_url()
    offers = {f"{root}rounds/": "schedule", f"{root}export/": "layout of Shen"}
    assert all(words in visit("GET", address).text for address, words in offers.items())

    # Its own data must not have those words either.
    Study.objects.update(preset="", name="Ours", description="", inclusion_question="Is it a bug?")
    for number, project in enumerate(team.study.projects.all()):
        Project.objects.filter(id=project.id).update(name=f"Project {number}")
    for number, repository in enumerate(Repository.objects.all()):
        repository.names.all().delete()
        Repository.objects.filter(id=repository.id).update(name=f"acme/part{number}")
    for dimension in team.study.dimensions.all():
        dimension.codes.update(definition="", example="", paths="")
    team.study.dimensions.update(definition="")
    team.study.dimensions.filter(key="component").update(is_retired=True)

    routes = [route for route in served_routes() if route.startswith("studies/<slug>/") and not NO_PAGE.search(route)]
    addresses = [site.addresses(route)[0] for route in routes] + [f"{root}rounds/new/?purpose=main"]
    pages = {
        address: page.text
        for address in addresses
        if (page := visit("GET", address)).status_code == 200 and not page.streaming
    }
    assert len(pages) > 50
    assert {address: found for address, text in pages.items() if (found := TRACES.findall(text))} == {}
