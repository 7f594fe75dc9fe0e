"""The docs as the installation serves them, to someone who is not signed in."""

import re
from urllib.parse import urldefrag, urljoin

import pytest

from annotations.templatetags.help import PARTS
from tests.processes import ROOT

INDEX = "/manual/docs/README.md"


@pytest.mark.django_db
def test_every_link_picture_and_anchor_is_served(client):
    waiting, pages = [INDEX, *(urljoin(INDEX, part) for part in PARTS.values())], {}
    while waiting:
        address, anchor = urldefrag(waiting.pop())
        if address not in pages:
            pages[address] = response = client.get(address)
            assert response.status_code == 200, address
            if address.endswith(".md"):
                article = response.text.partition("<article")[2]
                links = re.findall(r'(?:href|src)="(?!https:)([^"]+)', article)
                waiting += [urljoin(address, link) for link in links]
        assert not anchor or f'id="{anchor}"' in pages[address].text, (address, anchor)

    files = [ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.*")]
    assert pages.keys() == {f"/manual/{path.relative_to(ROOT).as_posix()}" for path in files}


@pytest.mark.django_db
@pytest.mark.parametrize("name", ["pyproject.toml", "docs/../pyproject.toml", "docs/", "docs/absent.md"])
def test_nothing_else_is_served(client, name):
    assert client.get(f"/manual/{name}").status_code == 404


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("/", "README.md"),
        ("/studies/compilers/", "README.md"),
        ("/studies/compilers/collect/", "collecting.md"),
        ("/studies/compilers/collect/rule/", "selection.md#the-rule"),
        ("/accounts/tokens/", "api.md#tokens"),
    ],
)
def test_a_page_links_to_its_part(team, path, part):
    assert f'<a href="/manual/docs/{part}">Manual</a>' in team.client(team.lead.user).get(path).text
