"""What the layers above may want to know. All but `scrape_finished` are sent inside the change's transaction."""

from django.dispatch import Signal

# With `repository` and `job`, once all the evidence is stored. A job that is stopped just then sends it again.
scrape_finished = Signal()

# With `kept` and `absorbed`, just before the latter is deleted. Receivers move whatever refers to it.
items_merging = Signal()
repositories_merging = Signal()
