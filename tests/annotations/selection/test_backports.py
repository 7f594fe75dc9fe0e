from datetime import UTC, datetime

import pytest

from annotations.selection.by_hand import candidate_choose, candidates_add
from annotations.selection.outcomes import STANDS_IN, Step
from annotations.selection.services import selection_apply
from annotations.selection.warnings import selection_warnings
from annotations.verdicts.answers import Answer
from scrapers.models import Item
from tests.methods import methods_text, table_rows

EARLY = dict.fromkeys(["closed_at", "landed_at"], datetime(2018, 1, 1, tzinfo=UTC))
LATER = dict.fromkeys(["closed_at", "landed_at"], datetime(2020, 2, 1, tzinfo=UTC))


def selected(team):
    return set(team.study.candidates.selected().values_list("item__title", flat=True))


@pytest.mark.parametrize(
    ("original", "stays", "repeats"),
    [
        ({}, {"Fix"}, 2),
        ({"title": "Tidy"}, set(), 2),
        (EARLY, {"[1.x] Fix"}, 1),
        ({"scraped_at": None}, {"[1.x] Fix"}, 1),
    ],
    ids=["taken", "without a keyword", "outside the window", "not scraped"],
)
def test_a_fix_counts_once(team, scraped, original, stays, repeats):
    original = scraped(**{"title": "Fix"} | original)
    scraped("[2.x] Fix", backport_of=original, **LATER), scraped("[1.x] Fix", backport_of=original)

    plan = selection_apply(study=team.study)

    assert (selected(team), plan.result.left_out[Step.BACKPORT].total()) == (stays, repeats)
    assert [STANDS_IN in each.matched for each in team.study.candidates.all()] == [repeats == 1] * len(stays)
    funnel = team.client(team.viewer).get("/studies/compilers/collect/funnel/").context["funnel"]
    assert (Step.BACKPORT, [-repeats, 0, 0], False) in funnel.rows
    assert table_rows(team.study, "funnel")[Step.BACKPORT] == [-repeats, None]
    assert ("1 backport in place of" in methods_text(team.study)) == (repeats == 1)


@pytest.fixture
def pair(team, scraped):
    """Two candidates, of which a later scrape shows the second to be a backport."""
    original, backport = scraped("Fix"), scraped("[1.x] Fix")
    selection_apply(study=team.study)
    Item.objects.filter(id=backport.id).update(backport_of=original)
    return list(team.study.candidates.order_by("item_id"))


def test_a_labelled_backport_stands_for_its_untouched_original(team, pair):
    team.closed_round({pair[1]: (team.answer(),) * 2})
    selection_apply(study=team.study)
    assert selected(team) == {"[1.x] Fix"} and team.study.candidates.with_bugs().count() == 1
    assert not selection_apply(study=team.study).changes_anything


def test_a_backport_that_raters_excluded_does_not_hide_its_original(team, pair):
    team.closed_round({pair[1]: (team.not_a_bug(),) * 2})
    selection_apply(study=team.study)
    assert "Fix" in selected(team)


def test_a_removed_original_does_not_come_back_as_its_backport(team, pair):
    candidate_choose(candidate=pair[0], is_selected=False, reason="It was reverted.")
    selection_apply(study=team.study)
    assert selected(team) == set()


def test_an_original_that_was_added_by_hand_stands_for_its_backport(team, scraped):
    scraped("[1.x] Fix", backport_of=(original := scraped("Fix", **EARLY)))
    candidates_add(study=team.study, links=[str(original)], reason="The referee named it.")
    selection_apply(study=team.study)
    assert selected(team) == {"Fix"}


def test_a_fix_that_was_labelled_twice_is_named_until_it_is_settled(team, pair):
    def doubles():
        warnings = selection_warnings(team.study, selection_apply(study=team.study))
        return [text for text in warnings if "counts twice" in text]

    team.closed_round(dict.fromkeys(pair, (team.answer(),) * 2))
    [warning] = doubles()
    assert "(apache/tvm#1 and apache/tvm#2)" in warning and len(selected(team)) == 2
    assert team.study.projects.get(name="TVM").selection_record["warnings"] == [warning]

    team.study.rounds.update(is_training=True)
    team.closed_round({pair[1]: (Answer(duplicate_of_id=pair[0].id),) * 2})
    assert doubles() == []


def test_a_labelled_commit_stands_for_the_pull_request_that_it_turns_out_to_be_in(team, scraped):
    team.study.selection["kinds"] = ["pull_request", "commit"]
    team.study.save()
    commit = scraped("Fix, as a commit", kind="commit", number=None, commit="a" * 40)
    selection_apply(study=team.study)
    team.closed_round({team.study.candidates.get(): (team.answer(),) * 2})
    Item.objects.filter(id=commit.id).update(part_of=(whole := scraped("Fix")))
    scraped("Fix, another commit", kind="commit", number=None, commit="b" * 40, part_of=whole)
    scraped("[1.x] Fix", backport_of=whole)

    selection_apply(study=team.study)

    assert selected(team) == {"Fix, as a commit"}
