from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import pytest
from django.db import connection
from django.test import Client

from annotations.adjudication import services
from annotations.teams import views
from annotations.teams.invitations import invitation_create
from annotations.verdicts.answers import Answer
from bugstudy.errors import Refusal
from tests.routes.test_twice import Forms

pytestmark = pytest.mark.django_db(transaction=True)


def together(monkeypatch, module, name, *jobs):
    """Each job's result or refusal. The jobs meet at the named function, unless a lock keeps one out."""
    barrier, original = Barrier(len(jobs)), getattr(module, name)

    def meeting(*arguments, **options):
        with suppress(BrokenBarrierError):
            barrier.wait(0.5)
        return original(*arguments, **options)

    def run(job):
        try:
            return job()
        except Refusal as refusal:
            return refusal
        finally:
            connection.close()

    monkeypatch.setattr(module, name, meeting)
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def test_a_double_click_on_joining_makes_one_account_and_leaves_it_signed_in(team, monkeypatch):
    link = f"/join/{invitation_create(member=team.lead, roles=['rater'])}/"
    clicks = [Client(enforce_csrf_checks=True) for _ in range(2)]
    [(_, fields)] = Forms(link, clicks[0].get(link).text).found
    clicks[1].cookies.update(clicks[0].cookies)
    together(monkeypatch, views, "AccountForm", *(lambda each=each: each.post(link, fields) for each in clicks))
    assert team.study.members.filter(name=fields["username"][0]).count() == 1
    assert [each.get(team.study.get_absolute_url()).status_code for each in clicks] == [200, 200]


def test_of_two_adjudicators_who_mark_two_items_as_each_other_s_duplicate_one_is_told_why_not(team, monkeypatch):
    items = team.candidates(2)
    team.closed_round(dict.fromkeys(items, (team.answer(), team.answer("Others"))))

    def settling(member, item, original):
        answer, dispute = Answer(duplicate_of_id=original.id), item.disputes.get()
        return lambda: services.dispute_settle(dispute=dispute, member=member, answer=answer, reason="The same fix.")

    jobs = settling(team.adjudicator, *items), settling(team.lead, *reversed(items))
    outcomes = together(monkeypatch, services, "events_record", *jobs)
    assert sum("would count nowhere" in str(outcome) for outcome in outcomes) == 1
    assert team.study.candidates.duplicates().count() == 1
