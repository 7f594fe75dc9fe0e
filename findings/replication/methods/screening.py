"""What the selection left out, and what is known to be missing from the scrapes."""

from collections.abc import Iterator

from annotations.selection.wording import left_out_sentences
from findings.replication.contents import Contents


def paragraphs(contents: Contents) -> Iterator[str]:
    records = [project["selection_record"] for project in contents.records["projects"]]
    warnings = dict.fromkeys(text for record in records for text in record.get("warnings", ()))
    if sentences := [*left_out_sentences(records), *warnings]:
        yield " ".join(sentences)
