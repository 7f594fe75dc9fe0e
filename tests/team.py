"""A study from the preset with its people, and short ways to put it in a state."""

from django.db.models import Max
from django.test import Client
from django.utils import timezone

from annotations.labelling.services import annotation_submit
from annotations.models import Candidate, Event
from annotations.rounds.closing import round_close
from annotations.rounds.opening import round_open
from annotations.studies.services import study_create_from_preset
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from annotations.verdicts.decisions import items_decide
from annotations.verdicts.storage import verdicts_create
from bugstudy.accounts.models import User
from bugstudy.database.bulk import rows_insert
from scrapers.models import Item


class Team:
    def __init__(self, slug="compilers"):
        self.study = study_create_from_preset(slug=slug, lead=self.user("lead"))
        self.lead = self.study.members.get()
        self.rater_a = self.member("rater-a", is_rater=True)
        self.rater_b = self.member("rater-b", is_rater=True)
        self.adjudicator = self.member("adjudicator", is_adjudicator=True)
        self.viewer = self.member("viewer")
        self.outsider = self.user("outsider")

    @staticmethod
    def user(name):
        return User.objects.filter(username=name).first() or User.objects.create_user(name)

    def member(self, name, **roles):
        return self.study.members.create(user=self.user(name), name=name, **roles)

    @staticmethod
    def client(member_or_user):
        client = Client()
        client.force_login(getattr(member_or_user, "user", member_or_user), "django.contrib.auth.backends.ModelBackend")
        return client

    def candidates(self, count, project="TVM", **item_fields):
        project = self.study.projects.get(name=project)
        repository = project.repositories.order_by("id").first()
        first = (repository.items.aggregate(last=Max("number"))["last"] or 0) + 1
        now = timezone.now()
        fields = {"kind": "pull_request", "repository": repository, "state": "closed", "scraped_at": now}
        items = Item.objects.bulk_create(
            Item(**fields | {"number": number, "title": f"Fix fault {number}", "landed_at": now} | item_fields)
            for number in range(first, first + count)
        )
        return Candidate.objects.bulk_create(
            Candidate(study=self.study, item=item, project=project, origin="rule") for item in items
        )

    def code(self, dimension, name):
        return self.study.dimensions.get(key=dimension).codes.get(name=name)

    def bug(self, root_cause="Typo", symptom="Crash", stage="Model Loading", **others):
        """Codes by name. None is "none applies"."""
        names = {"root_cause": root_cause, "symptom": symptom, "stage": stage} | others
        codebook = codebook_of(self.study)
        return {
            key: () if name is None else (next(c.id for c in codebook.by_key[key].codes if c.name == name),)
            for key, name in names.items()
        }

    def answer(self, *args, **kwargs):
        return Answer(bugs=(self.bug(*args, **kwargs),))

    def not_a_bug(self):
        return Answer(exclusion_id=self.study.exclusion_reasons.first().id)

    def open_round(self, candidates, raters=None, **fields):
        round = self.study.rounds.create(**{"name": f"Round {self.study.rounds.count() + 1}"} | fields)
        raters = raters or [self.rater_a, self.rater_b]
        round_open(round=round, pairs=[(candidate.id, rater.id) for candidate in candidates for rater in raters])
        return round

    @staticmethod
    def submit(round, rater, candidate, answer, **options):
        assignment = round.assignments.get(rater=rater, candidate=candidate)
        return annotation_submit(member=rater, assignment_id=assignment.id, answer=answer, **options)

    def closed_round(self, answers, **fields):
        """`answers` maps each candidate to the answers of rater-a and rater-b."""
        round = self.open_round(list(answers), **fields)
        for candidate, pair in answers.items():
            for rater, answer in zip((self.rater_a, self.rater_b), pair, strict=True):
                self.submit(round, rater, candidate, answer)
        round_close(round=round, member=self.lead)
        return round

    def decide(self, *answers, project="TVM", **item_fields):
        """One new item for each answer, decided by agreement."""
        candidates = self.candidates(len(answers), project, **item_fields)
        self.closed_round({candidate: (answer, answer) for candidate, answer in zip(candidates, answers, strict=True)})
        for candidate in candidates:
            candidate.refresh_from_db()
        return candidates


def decisions_import(source, candidate_ids, answers):
    """Decide items by an import, without a file."""
    codebook = codebook_of(source.study_id)
    rows = zip(candidate_ids, verdicts_create(answers, codebook), strict=True)
    about = {"kind": "import", "source_import_id": source.id, "dimensions": list(codebook.by_key)}
    rows_insert(Event, ["candidate_id", "verdict_id"], rows, **about)
    items_decide(source.study_id, candidate_ids)
