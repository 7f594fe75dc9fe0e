"""Hostile text against plain text, and hostile input against an ordinary mistake. This runs inside an installation."""

import gc
import hashlib
import io
import json
import os
import random
import time
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from annotations.evidence.display.syntax import LISTING_LANGUAGES
from annotations.models import Study
from benchmarks.costs.meter import Meter
from benchmarks.stalls.raters import client_of
from bugstudy.accounts.services import api_token_create
from tests import hostile_texts

STUDY = "/studies/study/"


def seconds_of(request, status, times=3):
    """The least of a few, since the first loads code and any may meet a collection."""
    seconds = []
    for _ in range(times):
        began = time.process_time()
        response = request()
        seconds.append(time.process_time() - began)
        assert response.status_code == status, (response.status_code, response.content[:500])
    return min(seconds)


def texts(count):
    """The page of an item's evidence, with each text as its description."""
    client, candidate, chance = client_of("lead"), Study.objects.get(slug="study").candidates.first(), random.Random(1)

    def cost(text, times):
        candidate.item.body = text
        candidate.item.save(update_fields=["body"])
        return seconds_of(partial(client.get, f"{STUDY}items/{candidate.id}/evidence/"), 200, times)

    tried = [
        *hostile_texts.KNOWN.values(),
        *(hostile_texts.repeated(chance, hostile_texts.LENGTH) for _ in range(count)),
    ]
    tried += [
        hostile_texts.listing(chance, each) for each in sorted(LISTING_LANGUAGES) for _ in range(1 + count // 100)
    ]
    costliest = sorted(tried, key=lambda text: cost(text, 1))[-20:]
    gc.freeze()
    times, text = max((cost(text, 3) / cost(hostile_texts.PLAIN[: len(text)], 5), text) for text in costliest)
    print(json.dumps({"tried": len(tried), "times": times, "start": text[:30]}))


def _package_of(records):
    files = {"study.json": records, "tables/all.json": b"{}", "agreement.json": b"[]"}
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        sums = (f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in files.items())
        archive.writestr("SHA256SUMS", "".join(sums))
    return file.getvalue()


def refusals():
    """By name: the seconds to refuse it, and to refuse a small mistake sent to the same address."""
    client, rater = client_of("lead"), Study.objects.get(slug="study").members.get(name="rater-a")
    token = {"Authorization": f"Bearer {api_token_create(user=rater.user, name='benchmark', can_write=True)}"}
    stranger = Client(headers={"Host": "localhost"})

    def submit(bugs):
        body = '{"assignment": 1, "bugs": [' + ",".join([bugs[0]] * bugs[1]) + "]}"
        return partial(client.post, f"/api/v1{STUDY}annotations/", body, "application/json", headers=token)

    def upload(path, field, content, sender=client, **form):
        return lambda: sender.post(path, form | {field: SimpleUploadedFile("file", content)})

    def claims(source):
        return partial(client.post, f"{STUDY}findings/claims/new/", {"source": source})

    package = partial(upload, "/import/package/", "file")
    aliases = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    checks = "- text: Alike.\n  checks:\n" + "  - {kind: correlation, dimension: symptom, at_least: 0.5}\n" * 20
    cases = {
        "600,000 bugs": (submit(("{}", 600_000)), submit(("1", 1)), 400),
        "A package of 120 MB of {},": (package(_package_of(b"[" + b"{}," * 40_000_000)), package(b"PK"), 200),
        "Claims with aliases": (claims(aliases), claims("claims: 3"), 400),
        "200 correlation checks": (claims("claims:\n" + checks * 10), claims("claims: 3"), 400),
    }
    found = {name: (seconds_of(bad, status), seconds_of(slip, status)) for name, (bad, slip, status) in cases.items()}
    # The body is never read, so only its announced length matters.
    unread = partial(stranger.post, "/import/", {"file": ""})
    found["A stranger's upload"] = seconds_of(partial(unread, CONTENT_LENGTH=str(10**9)), 302), seconds_of(unread, 302)
    print(json.dumps(found))


def codebooks():
    """By name: the status, the seconds in all, and the longest hold of the write lock."""
    client, meter = client_of("lead"), Meter(Path(os.devnull))

    def measured(text):
        form = {"name": "New", "start": "file", "codebook_file": SimpleUploadedFile("file", text.encode())}
        meter.longest_hold, began = 0, time.process_time()
        return client.post("/new-study/", form).status_code, time.process_time() - began, meter.longest_hold

    cases = {
        "A bad codebook of 1 MB": "dimensions: [" + "[], " * 260_000,
        "A codebook of 5,000 codes": "dimensions:\n- name: Cause\n  codes:\n"
        + "".join(f"  - Code {n}\n" for n in range(5000)),
    }
    print(json.dumps({name: measured(text) for name, text in cases.items()}))
