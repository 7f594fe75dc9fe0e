import pytest

from bugstudy.analysis.codebook import Code, Dimension
from bugstudy.analysis.comparison import Side, compare
from bugstudy.errors import Refusal
from tests.datasets import A1, A2, CAUSE, A, B, C, bugs, dataset

OTHER = Dimension(9, "why", "Why", (Code(91, "b"), Code(92, "Rest")))
FIRST = Side("one", dataset(*bugs(48, cause=B), *bugs(20, cause=A1), *bugs(2, cause=A), *bugs(10, cause=C)), CAUSE)
SECOND = Side("two", dataset(*bugs(56, why=91), *bugs(14, why=92), dimensions=(OTHER,), first_item=500), OTHER)


def test_without_a_mapping_only_namesakes_are_paired():
    table = compare(FIRST, SECOND)
    assert table.values("B = b") == [48, 60, 56, 80, 20, 5.24, 33.39]
    assert table.values("Rest") == [None, None, 14, 20, None, None, None]
    assert "for lack of a counterpart: A, C, Rest." in table.notes[1]


def test_a_mapping_joins_codes():
    table = compare(FIRST, SECOND, "\n a + C = rest \r\n")
    assert list(table.rows) == ["A + C = Rest", "B = b", "Total"]
    assert table.values("A + C = Rest")[:5] == [32, 40, 14, 20, -20]
    assert "Chi-square 7.02, 1 degree of freedom" in table.notes[-1]


def test_mapping_a_leaf_loses_no_bug_silently():
    table = compare(FIRST, SECOND, "A1=Rest")
    assert (table.cell("A1 = Rest", "A: bugs"), table.cell("A2", "A: bugs")) == (20, 0)
    assert "In the total of A but in no row: 2 bugs" in table.notes[2]


def test_samples_that_share_items_get_no_interval():
    table = compare(FIRST, Side("later", dataset({"cause": B}, {"cause": A2}), CAUSE))
    assert table.values("B")[4:] == [-10, None, None]
    assert "2 items in common" in table.notes[-1]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [("A", "Line 1.*equals sign"), ("\nA = Z", "Line 2.*no code named"), ("A = b\nA1 = Rest", "counts A1 twice")],
)
def test_a_bad_mapping_is_refused(mapping, message):
    with pytest.raises(Refusal, match=message):
        compare(FIRST, SECOND, mapping)
