"""Read the methods as text, tables included."""

from annotations.access.viewer import Owner
from findings.replication.checklist.results import checklist_of, study_checklist
from findings.replication.contents import Contents
from findings.replication.methods.document import Exhibit
from findings.replication.methods.markdown import methods_markdown
from findings.replication.methods.outline import methods_of
from findings.replication.writing import study_methods


def methods_text(study):
    """As Markdown, without its escapes."""
    return methods_markdown(study_methods(Owner(study))).replace("\\", "")


def table_rows(study, id):
    [table] = (each.table for each in study_methods(Owner(study)).exhibits if each.table.id == id)
    return table.rows


def sentences_of(topic, study):
    """What one topic says, in its own order, without its tables."""
    pieces = (piece for _, piece in topic.pieces(Contents(Owner(study))))
    return " ".join(piece for piece in pieces if piece and not isinstance(piece, Exhibit))


def assert_pages_say_what_a_package_says(study):
    """The pages of the methods and the checklist read less of the study."""
    whole = Contents(Owner(study))
    assert methods_markdown(study_methods(Owner(study))) == methods_markdown(methods_of(whole))
    assert study_checklist(Owner(study)) == checklist_of(whole)
