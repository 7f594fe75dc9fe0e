"""The queries against GitHub's published schema, and the stand-in against GitHub's price list."""

import pytest

from tests.github_standin import real_schema
from tests.github_standin.graphql_api import Query
from tests.scrapers.scraping import assert_complete, scrape


def test_every_query_validates_and_runs_on_githubs_schema(shared, widget, github):
    github.schema = real_schema(shared)
    scrape()
    widget.edit(2, closes=list(range(100, 112)))
    left = iter(range(2))
    github.withholds = lambda entry, part: part == "comments" and next(left, None) is not None
    scrape()
    assert_complete(widget)
    sent = " ".join(request.body["query"] for request in github.log)
    for paged in ("labels", "comments", "reviews", "reviewThreads", "files", "closingIssuesReferences"):
        assert f"... on PullRequest {{ {paged}(first: $size" in sent
    assert "... on PullRequestReviewThread" in sent
    assert Query("{ repository(owner: 1) { nonsense } }", {}, github.schema).errors


@pytest.mark.parametrize(
    ("selection", "points"),
    [
        ("databaseId", 1),
        (
            "pullRequests(first: 100) { nodes { labels(first: 5) files(first: 9) comments(first: 1) } }",
            3,
        ),
        ("pullRequests(first: 100) { nodes { reviews(first: 50) { nodes { comments(first: 60) { x } } } } }", 51),
    ],
)
def test_points_follow_githubs_formula(selection, points):
    assert Query(f"{{ repository {{ {selection} }} }}", {}).points == points
