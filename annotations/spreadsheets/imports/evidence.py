"""The evidence of items that came from a file."""

from collections.abc import Mapping, Sequence

from django.db import transaction

from scrapers.models import ChangedFile, Item

ONLY_THE_PATH = "The imported file names this path, but has no diff."


@transaction.atomic
def stub_paths_store(*, paths_by_item: Mapping[int, Sequence[str]]) -> None:
    """Only for items of which nothing else is known. A scrape replaces the paths with the files that it finds.

    A renamed file is `old → new`, as GitHub shows it.
    """
    stubs = Item.objects.filter(id__in=paths_by_item, scraped_at=None).order_by("id").select_for_update(no_key=True)
    stub_ids = set(stubs.values_list("id", flat=True))
    stub_ids -= set(ChangedFile.objects.filter(item__in=stub_ids).values_list("item_id", flat=True))
    ChangedFile.objects.bulk_create(
        ChangedFile(
            item_id=item_id,
            filename=new,
            previous_filename=old,
            status="renamed" if old else "changed",
            patch_note=ONLY_THE_PATH,
        )
        for item_id in sorted(stub_ids)
        for new, old in dict(path.rpartition(" → ")[::-2] for path in paths_by_item[item_id]).items()
    )
