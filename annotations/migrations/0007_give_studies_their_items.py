"""Release 0.1.0 kept imported text on the shared item, and did not record which evidence was private."""

from collections import defaultdict
from copy import copy
from typing import Any
from urllib.parse import urlsplit

from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations
from django.db.models import Q

BLANK = {"title": "", "body": "", "url": "", "created_at": None, "closed_at": None, "landed_at": None}


def items_give(apps: Apps, _: object) -> None:
    """Each study that holds an item with no scraped source gets a row of its own, with what it showed until now."""
    Item, ChangedFile = (apps.get_model("scrapers", name) for name in ("Item", "ChangedFile"))
    Candidate = apps.get_model("annotations", "Candidate")
    unshared = Item.objects.filter(Q(scraped_at=None) | Q(repository=None), held_by=0)
    item_ids = list(unshared.filter(candidates__isnull=False).distinct().order_by("id").values_list("id", flat=True))
    for start in range(0, len(item_ids), 200):
        items = Item.objects.in_bulk(item_ids[start : start + 200])
        files = defaultdict(list)
        for file in ChangedFile.objects.filter(item__in=list(items)).order_by("id"):
            files[file.item_id].append(file)
        moving, kept = [], {}
        for candidate in Candidate.objects.filter(item__in=list(items)).order_by("id"):
            item = items[candidate.item_id]
            if not item.repository_id and item.id not in kept:
                # Nothing will ever be scraped of it, so no shared row has to stay.
                kept[item.id] = candidate.study_id
            else:
                original_id = item.id if item.repository_id else None
                moving.append((candidate, _copy(item, held_by=candidate.study_id, original_id=original_id)))
        for study_id in set(kept.values()):
            Item.objects.filter(id__in=[id for id in kept if kept[id] == study_id]).update(held_by=study_id)
        Item.objects.bulk_create(own for _, own in moving)
        ChangedFile.objects.bulk_create(
            _copy(file, item_id=own.id) for candidate, own in moving for file in files[candidate.item_id]
        )
        for candidate, own in moving:
            candidate.item_id = own.id
        Candidate.objects.bulk_update([candidate for candidate, _ in moving], ["item"])
    stubs = Item.objects.filter(held_by=0, scraped_at=None, repository__isnull=False)
    ChangedFile.objects.filter(item__in=stubs).delete()
    stubs.update(**BLANK)


def _copy(row: Any, **changes: Any) -> Any:
    row = copy(row)
    for name, value in {"id": None, **changes}.items():
        setattr(row, name, value)
    return row


def privacy_mark(apps: Apps, _: object) -> None:
    """What was scraped counts as private until GitHub says otherwise. The studies that use it go on seeing it."""
    Repository, Item = (apps.get_model("scrapers", name) for name in ("Repository", "Item"))
    Allowance, Study = (apps.get_model("annotations", name) for name in ("Allowance", "Study"))
    addresses = defaultdict(list)
    for arguments in (
        apps.get_model("jobs", "Job").objects.filter(kind="scrape_git").values_list("arguments", flat=True)
    ):
        addresses[arguments["name"].lower()].append(arguments["git"])
    api = urlsplit(settings.GITHUB_API_URL.rstrip("/"))
    github = f"{api.scheme}://{api.netloc if api.path else api.netloc.removeprefix('api.')}"
    owners = Study.objects.filter(members__user__is_superuser=True, members__is_lead=True, members__has_left=False)
    for repository in Repository.objects.exclude(name__startswith="synthetic.invalid/"):
        items = Item.objects.filter(repository=repository)
        studies = {
            *repository.projects.values_list("study", flat=True),
            *items.filter(candidates__isnull=False).values_list("candidates__study", flat=True).distinct(),
        }
        if items.exclude(scraped_at=None).exists():
            names = repository.names.values_list("key", flat=True)
            on_github = [
                address.lower().removesuffix(".git") == f"{github}/{name}".lower()
                for name in names
                for address in addresses[name]
            ]
            is_local = not all(on_github) if on_github else items.filter(is_from_git=True).exists()
            Repository.objects.filter(id=repository.id).update(privacy="local" if is_local else "private")
        else:
            studies &= set(owners.values_list("id", flat=True))
        Allowance.objects.bulk_create(Allowance(repository=repository, study_id=id) for id in sorted(studies))


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0006_own_items_and_allowances"),
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(items_give, migrations.RunPython.noop),
        migrations.RunPython(privacy_mark, migrations.RunPython.noop),
    ]
