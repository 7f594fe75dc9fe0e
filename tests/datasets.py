"""Small datasets for the analysis, with no database."""

from datetime import date

from bugstudy.analysis.codebook import Code, Codebook, Dimension
from bugstudy.analysis.dataset import Bug, Dataset, Project

A, A1, A2, B, C, MERGED, RETIRED, X, Y = 1, 2, 3, 4, 5, 6, 7, 21, 22
CAUSE = Dimension(
    1,
    "cause",
    "Cause",
    (
        Code(A, "A"),
        Code(A1, "A1", A),
        Code(A2, "A2", A),
        Code(B, "B"),
        Code(C, "C"),
        Code(MERGED, "Old", state="merged", merged_into_id=A1),
        Code(RETIRED, "Gone", state="retired"),
    ),
    none_name="No cause",
)
EFFECT = Dimension(2, "effect", "Effect", (Code(X, "X"), Code(Y, "Y")))


def dataset(*rows, dimensions=(CAUSE, EFFECT), projects=("P", "Q"), first_item=1, **fields):
    """Each row is a bug: its labels by dimension key, and maybe `project`, `item`, `day` and `lines`."""
    bugs, lines = [], {}
    for number, row in enumerate(rows, first_item):
        labels = {each.id: row[each.key] for each in dimensions if each.key in row}
        labels = {id: codes if isinstance(codes, tuple) else (codes,) for id, codes in labels.items()}
        item, day = row.get("item", number), row.get("day") and date.fromisoformat(row["day"])
        project = projects.index(row.get("project", projects[0])) + 1
        bugs.append(Bug(item, number, item, project, labels, day))
        lines |= {item: row["lines"]} if row.get("lines") is not None else {}
    projects = tuple(Project(id, name) for id, name in enumerate(projects, 1))
    return Dataset(Codebook(tuple(dimensions)), projects, tuple(bugs), read_changed_lines=lambda: lines, **fields)


def bugs(count, **row):
    return [row] * count


def named(*names, **fields):
    """A dataset with a code for each name, used once, twice and so on, under projects of the same names."""
    cause = Dimension(1, "cause", names[0], tuple(Code(id, name) for id, name in enumerate(names, 1)))
    rows = [
        {"cause": id, "effect": X, "project": name, "day": "2020-01-01", "lines": id}
        for id, name in enumerate(names, 1)
        for _ in range(id)
    ]
    return dataset(*rows, dimensions=(cause, EFFECT), projects=names, **fields)


def large_taxonomy():
    """13 causes, 25 sub-codes and 8 symptoms, each with a name of 60 characters, in three projects over four years."""

    def name(kind, number):
        return f"{kind} {number:02} handles the shape of an operator wrongly on some backends"[:60].ljust(60, "s")

    codes = [Code(id, name("Cause", id)) for id in range(1, 14)]
    codes += [Code(id, name("Detail", id), 1 + id % 5) for id in range(14, 39)]
    symptoms = tuple(Code(id, name("Symptom", id)) for id in range(41, 49))
    rows = [
        {
            "cause": 6 + number % 33,
            "symptom": 41 + (number % 33 if number % 3 else number // 7) % 8,
            "project": "PQR"[number // 5 % 3],
            "day": f"{2020 + number // 3 % 4}-06-01",
            "lines": number,
        }
        for number in range(400)
    ]
    dimensions = Dimension(1, "cause", "Root cause", tuple(codes)), Dimension(2, "symptom", "Symptom", symptoms)
    return dataset(*rows, dimensions=dimensions, projects=tuple("PQR"))
