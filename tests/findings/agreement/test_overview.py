"""The overview is never out of date, and is hidden from whoever must stay blind."""

from annotations.models import Member, Study

PAGE = "/studies/compilers/agreement/"


def rate(team, *pairs):
    answers = [tuple(team.answer(symptom=symptom) for symptom in pair) for pair in pairs]
    return team.closed_round(dict(zip(team.candidates(len(pairs)), answers, strict=True)))


def test_each_change_shows(team):
    round = rate(team, ("Crash", "Crash"), ("Hang", "Hang"), ("Crash", "Hang"))
    client = team.client(team.viewer)
    pages = [client.get(PAGE).text]
    assert "0.400" in client.get(PAGE).text

    for change in (
        lambda: rate(team, ("Hang", "Hang"), ("Crash", "Crash")),
        lambda: Study.objects.update(kappa_threshold=0.3),
        lambda: Member.objects.filter(id=team.rater_a.id).update(name="Renamed"),
        lambda: team.study.candidates.filter(id=round.assignments.first().candidate_id).update(is_merged_away=True),
        lambda: Member.objects.filter(id=team.rater_a.id).update(is_set_aside=True),
    ):
        change()
        pages.append(client.get(PAGE).text)
    assert len({page.partition("<h1>")[2] for page in pages}) == 6


def test_what_one_member_saw_is_not_shown_to_one_who_must_stay_blind(team):
    round = rate(team, ("Crash", "Crash"), ("Hang", "Hang"))
    team.open_round([round.assignments.first().candidate], [team.rater_a])
    assert [team.client(member).get(PAGE).status_code for member in (team.viewer, team.rater_a)] == [200, 403]
