from annotations.spreadsheets.imports.evidence import stub_paths_store
from scrapers.items.references import items_get_or_create, reference_parse
from scrapers.models import Item
from scrapers.storing.merging import items_merge
from tests.scrapers.scraping import assert_complete, scrape


def stub(link, paths):
    [item_id] = items_get_or_create([reference_parse(link)])
    stub_paths_store(paths_by_item={item_id: paths})
    return Item.objects.get(id=item_id)


def test_a_scrape_replaces_imported_paths_and_they_never_replace_its_files(api, widget):
    stub("acme/widget#5", ["stale.py", "stale.py", "gone.py"])
    assert stub("acme/widget#5", ["later.py"]).files.count() == 2

    scrape()
    scraped = stub("acme/widget#5", ["stale.py"])
    items_merge(kept=scraped, absorbed=stub("acme/former#5", ["a.py", "b.py"]))

    assert_complete(widget)
