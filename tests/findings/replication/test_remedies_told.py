import io
import json

import pytest

from annotations.access.viewer import Owner
from annotations.rounds.closing import round_close
from annotations.rounds.continuing import round_continue
from annotations.rounds.remedies import round_reopen, round_void
from annotations.rounds.setting_aside import member_aside_set
from findings.replication import writing
from findings.replication.reading import package_import
from findings.replication.writing import package_bytes, study_methods
from tests.findings.test_replication import files_of
from tests.methods import assert_pages_say_what_a_package_says


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    monkeypatch.setattr(writing, "has_figure", lambda table: False)
    monkeypatch.setattr(writing, "figure_bytes", lambda *_: b"")


def test_the_methods_tell_each_remedy_and_a_package_carries_them(team):
    lead, a, b, stranger = team.lead, team.rater_a, team.rater_b, team.member("stranger", is_rater=True)
    first, second, pending = team.candidates(3)
    slip = team.closed_round({first: [team.answer("Concurrency")] * 2}, name="Slip")
    round_void(member=lead, round=slip, reason="The old codebook.")
    main = team.open_round([first, second], [a, b, stranger], name="Main")
    for rater in (a, b, stranger):
        team.submit(main, rater, first, team.answer("Others") if rater == stranger else team.answer())
    round_close(round=main, member=lead, allow_unfinished=True)
    round_reopen(member=lead, round=main)
    team.submit(main, a, second, team.answer())
    member_aside_set(member=lead, colleague=stranger, is_set_aside=True, reason="Not trained")
    round_close(round=main, member=lead, allow_unfinished=True)
    sequel, _ = round_continue(member=lead, round=main)
    team.submit(sequel, b, second, team.answer())
    round_close(round=sequel, member=lead, allow_unfinished=True)
    still_open = team.closed_round({pending: [team.not_a_bug()] * 2}, name="Pending")
    round_reopen(member=lead, round=still_open)

    methods = " ".join(study_methods(Owner(team.study)))
    for sentence in (
        "In 2 rounds, 2 raters labelled 2 items; both labelled every item.",
        "A further round, “Slip”, of 1 item and 2 ratings, was voided after its close and counts in no figure.",
        "The reason given was “The old codebook”. Of its items, 1 came up in later rounds",
        "The round “Main” was closed after 3 ratings and then reopened",
        "“Main, part 2” went on with 1 item of it, carrying over 1 answer.",
        "The labels of Rater 3 (1 rating, and any adjudications) were set aside",
        "We decided 2 items, all by the raters' agreement.",
        "We discarded the labels of 1 round and 1 member",
    ):
        assert sentence in methods
    assert_pages_say_what_a_package_says(team.study)
    files = files_of(package := package_bytes(viewer=Owner(team.study)))
    assert not any(word in files["annotations.csv"] for word in (b"Slip", b"Rater 3"))
    records = json.loads(files["study.json"])
    assert "Pending" not in methods
    assert all(verdict["bugs"] for verdict in records["verdicts"])

    copy = package_import(file=io.BytesIO(package), lead=team.outsider)
    assert copy.differences == []
    assert " ".join(study_methods(Owner(copy.study))) == methods
    anonymous = files_of(package_bytes(viewer=Owner(team.study), anonymous=True))
    assert b"voided" in anonymous["methods.md"]
    assert not any(b"old codebook" in content for content in anonymous.values())
