import pytest

from annotations.labelling.originals import originals_find
from annotations.selection.by_hand import candidates_add


def test_a_bare_number_is_of_the_items_own_repository_where_that_has_it(team):
    elsewhere = team.candidates(3, "Glow")
    duplicate, original = team.candidates(2)

    def found(text):
        return [each["id"] for each in originals_find(duplicate, text)]

    assert found("2") == found("#2") == [original.id]
    assert found("3") == [elsewhere[2].id]
    assert found(str(elsewhere[1].item)) == [elsewhere[1].id]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_trackers_page_is_found_with_and_without_tls(team, scheme):
    [duplicate] = team.candidates(1)
    candidates_add(
        study=team.study, links=["https://bugs.a.org/1"], reason="Reported there.", project=duplicate.project
    )
    original = team.study.candidates.get(item__kind="link")

    assert [each["id"] for each in originals_find(duplicate, f"{scheme}://bugs.a.org/1")] == [original.id]
    page = team.client(team.lead).get(f"{team.study.get_absolute_url()}items/", {"q": f"{scheme}://bugs.a.org/1"}).text
    assert [f"items/{each.id}/" in page for each in (original, duplicate)] == [True, False]
