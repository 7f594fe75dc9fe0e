"""What the layers above may want to know. They are sent inside the change's transaction."""

from django.dispatch import Signal

# With `kept` and `absorbed`, just before the latter is deleted. Receivers move whatever refers to it.
items_merging = Signal()
repositories_merging = Signal()
