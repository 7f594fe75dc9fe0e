"""What is measured inside an installation, of either release."""

import time

from django.test import Client

from annotations.models import Study
from annotations.predictions.sources.classifier.services import training_start
from bugstudy.accounts.models import User
from bugstudy.accounts.services import api_token_create
from bugstudy.jobs.runner import job_run


def client_of(name):
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get(username=name), "django.contrib.auth.backends.ModelBackend")
    return client


def visit(slug, path):
    """The same page of a tiny study comes first, so that loading libraries is not counted."""
    client = client_of("lead")
    assert client.get(f"/studies/tiny/{path}").status_code == 200
    print("began at", time.process_time(), flush=True)
    assert client.get(f"/studies/{slug}/{path}").status_code == 200
    print("ended at", time.process_time())


def train(slug):
    job = training_start(member=Study.objects.get(slug=slug).members.get(name="lead"))
    job_run(job.id)
    job.refresh_from_db()
    assert job.state == "done", job.message


def keys(*names):
    """Each account's session and API token."""
    for name in names:
        token = api_token_create(user=User.objects.get(username=name), name="benchmark", can_write=True)
        print(client_of(name).cookies["bugstudy_session"].value, token)
