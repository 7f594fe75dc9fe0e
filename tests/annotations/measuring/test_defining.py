import pytest
import yaml

from annotations.codebooks.files import codebook_dump
from annotations.evidence.measuring.placing import proposed_patterns
from annotations.studies.services import study_create
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.errors import Refusal

CODEBOOK = "/studies/compilers/codebook/"


def touching(team, *fixes):
    candidates = team.candidates(len(fixes))
    for candidate, paths in zip(candidates, fixes, strict=True):
        for path in paths.split():
            candidate.item.files.create(filename=path, additions=1, deletions=0)
    return candidates


def test_a_lead_starts_from_proposed_components_previews_and_saves(team):
    first, *_ = touching(team, "src/net/a.c tests/t.c", "src/net/b.c", "src/ui/c.c README.md", "src/d.c Makefile", "")
    lead, page = team.client(team.lead), CODEBOOK + "measured/new/?measure=component"

    proposed = lead.get(page).context
    assert proposed["form"].initial["codes"].splitlines() == [
        "src/net: /src/net/",
        "src/ui: /src/ui/",
        "Top-level files: /* !/*/",
        "src (the rest): /src/",
    ]
    assert [count for _, count in proposed["preview"].counts] == [2, 1, 1, 1]

    typed = {"name": "Part", "codes": "Core > Net: /src/net/\r\n\r\nUI: /src/ui/, *.css", "without": "tests, docs"}
    preview = lead.post(page, typed | {"preview": ""}).context["preview"]
    assert (preview.items, preview.known, preview.placed) == (5, 4, 3)
    assert sorted(preview.unmatched) == [("/", 1, "Makefile"), ("src/", 1, "src/d.c")]
    assert not team.study.dimensions.filter(key="part")

    assert lead.post(page, typed | {"save": ""}).status_code == 302
    part, net = team.study.dimensions.get(key="part"), team.code("part", "Net")
    found = team.client(team.rater_a).get("/studies/compilers/items/", {"code": net.parent_id, "q": "fault"})
    assert [row["candidate"].id for row in found.context["rows"]] == [first.id, first.id + 1]

    lead.post(f"{CODEBOOK}measured/{part.id}/", typed | {"codes": "Core > Network: /src/net/", "save": ""})
    assert team.code("part", "Network") == net
    assert team.code("part", "UI").state == "retired"
    assert [lead.get(CODEBOOK + path).status_code for path in (f"codes/{net.id}/", f"dimensions/{part.id}/")] == [
        404,
        404,
    ]


def test_proposals_stay_few_and_are_valid_patterns():
    fixes = [[f"lib/part {number % 40}[x]/a.c"] for number in range(80)]
    proposal = proposed_patterns(fixes)
    assert len(proposal) == 16
    assert proposal["lib/part 0[x]"] == ["/lib/part?0?x?/"]


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        ("src/", "needs a name"),
        ("A: a/\na: b/", "two lines"),
        ("A: a/\nB:", "B has no paths"),
        ("A: ./a", "match nothing"),
        pytest.param("A > " * 1500 + "B: b/", "B would lie 1501 levels deep. The limit is 8.", id="too deep"),
    ],
)
def test_a_slip_on_the_page_is_named(team, codes, message):
    page = team.client(team.lead).post(CODEBOOK + "measured/new/", {"name": "Part", "codes": codes, "save": ""})
    assert message in page.text


def test_the_file_carries_measures_and_order(team):
    symptom = team.study.dimensions.get(key="symptom")
    names = [code.name for code in symptom.codes.all()][::-1]
    form = {"name": "Symptom", "is_ordered": "on", "order": "\r\n".join(names)}
    lead = team.client(team.lead)
    assert "each of these once" in lead.post(f"{CODEBOOK}dimensions/{symptom.id}/", form | {"order": "Crash"}).text
    assert not codebook_of(team.study).by_key["symptom"].has_order
    lead.post(f"{CODEBOOK}dimensions/{symptom.id}/", form)

    text = codebook_dump(team.study)
    copy = study_create(slug="copy", name="Copy", lead=team.outsider, codebook_file=text.encode())

    assert (codebook_dump(copy), yaml.safe_load(text)["format"]) == (text, 2)
    loaded = codebook_of(copy, with_measured=True).by_key
    assert ([code.name for code in loaded["symptom"].children()], loaded["symptom"].has_order) == (names, True)
    assert loaded["code_lines_changed"].without == "tests\ndocs"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{name: A, measure: size}", "must be one of: component"),
        ("{name: A, measure: lines, kind: text}", "the kind number"),
        ("{name: A, measure: people, without: [tests]}", "cannot leave any out"),
        ("{name: A, measure: component}", "at least one code with paths"),
        ("{name: A, codes: [{name: B, paths: [b/]}]}", "only in a measured"),
        ("{name: A, measure: component, codes: [{name: B, paths: [a/ b/]}]}", "one path at a time"),
        ("{name: A, measure: has_test}, {name: B, only_under: [a, 'Yes']}", "what raters are asked"),
        ("{name: A, kind: number, ordered: true}", "no codes to put in order"),
    ],
)
def test_a_slip_in_the_file_is_named(team, entry, message):
    with pytest.raises(Refusal, match=message):
        study_create(slug="s", name="S", lead=team.outsider, codebook_file=f"dimensions: [{entry}]".encode())
