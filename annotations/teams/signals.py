from django.dispatch import Signal

# `member` was marked as a model, or as a person again. Sent inside the transaction.
model_mark_changed = Signal()
