"""Give stored links their origins and phrases, from the text that stated them."""

from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db import migrations

from bugstudy.database.batching import batches
from scrapers.items.mentions import mentions


def links_describe(apps: Any, _: Any) -> None:
    links = apps.get_model("scrapers", "ItemLink").objects
    links.filter(kind="closes").update(origin="tracker")
    for ids in batches(list(links.exclude(source__kind="issue").order_by("source").values_list("id", flat=True)), 500):
        rows = list(links.filter(id__in=ids).select_related("source", "target").order_by("source"))
        for source, own in groupby(rows, attrgetter("source")):
            named = list(mentions(f"{source.title}\n\n{source.body}"))
            for link in own:
                said = [each for each in named if each.number == link.target.number]
                if link.kind == "mentions":
                    link.phrases = "\n".join(dict.fromkeys(each.phrase for each in said if each.phrase))
                elif not source.is_from_github or any(each.is_closing for each in said):
                    link.origin = "words"
        links.bulk_update(rows, ["origin", "phrases"])


class Migration(migrations.Migration):
    dependencies = [("scrapers", "0005_whole_patches_and_link_origins")]

    operations = [migrations.RunPython(links_describe, migrations.RunPython.noop)]
