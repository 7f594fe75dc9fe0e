import io
import re
from zipfile import ZipFile

import pytest
from django.core.management import call_command

from annotations.access.viewer import Owner
from annotations.codebooks.additions import code_add, dimension_add
from annotations.models import Code
from annotations.predictions.reading import Predicted
from annotations.predictions.storing import predictions_store
from annotations.verdicts.answers import Answer
from annotations.verdicts.current_codebook import codebook_of
from bugstudy.errors import Refusal
from findings.claims.files import claims_parse
from findings.claims.services import claims_add
from findings.replication import writing
from findings.replication.names import MemberNames
from findings.replication.reading import package_import
from findings.replication.records import pseudonyms_of
from findings.snapshots.services import snapshot_take
from tests.annotations.spreadsheets.imports.helpers import run, workbook
from tests.findings.replication.histories import History
from tests.packages import package_downloaded, package_made


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    monkeypatch.setattr(writing, "has_figure", lambda table: False)
    monkeypatch.setattr("findings.replication.methods.estimates.render_figure", lambda *_: b"")
    monkeypatch.setattr(writing, "figure_bytes", lambda figure, *_: repr(figure.findobj(lambda _: True)).encode())


def text_of(package):
    with ZipFile(io.BytesIO(package)) as archive:
        return {name: name + archive.read(name).decode() for name in archive.namelist() if not name.endswith(".xlsx")}


def test_it_asks_before_it_names_a_member_and_can_replace_every_name(team, tmp_path):
    team.study.members.filter(id=team.rater_a.id).update(name="Ngozi Okafor")
    # Its key is also that of a field which holds no text of the team's.
    dimension_add(study=team.study, name="Paths", kind="text")
    hunch = dimension_add(study=team.study, name="Okafor hunch", allows_many=True)
    guesses = [code_add(dimension=hunch, name=name).id for name in ("Ngozi's first", "Another")]
    Code.objects.filter(name="Hang").update(definition="As okafor reads it.")
    bugs = [team.bug() | {"paths": "Ask NGOZI.", hunch.key: (guess,)} for guess in guesses]
    decided = team.decide(*(Answer((bug,)) for bug in bugs))
    said = {item.id: Predicted(Answer((team.bug() | {hunch.key: (guesses[0],)},))) for item in decided}
    predictions_store(team.study.model_runs.create(model="m", is_current=True), said, codebook_of(team.study))
    snapshot_take(study=team.study, name="v1")
    # The round and the snapshot keep the old wording.
    Code.objects.filter(name="Hang").update(definition="It never ends.")
    claim = "claims: [{text: Ngozi Okafor is right., checks: [{kind: rank, dimension: symptom, code: Crash, is: 1}]}]"
    claims_add(member=team.lead, claims=claims_parse(claim))
    command = ["export_package", "--study", "compilers", "--anonymous", "--output", str(path := tmp_path / "p.zip")]

    with pytest.raises(Refusal, match="--names replace") as refusal:
        call_command(*command)

    assert not path.exists()
    assert {
        "“NGOZI” in a free-text label: Ask NGOZI.",
        "“Ngozi Okafor” in a claim: Ngozi Okafor is right.",
        "“Ngozi” in the codebook: Ngozi's first",
        "“okafor” in a round's copy of the codebook: As okafor reads it.",
    } <= set(refusal.value.questions[0].details)
    client = team.client(team.viewer)
    assert 'value="replace" checked' in package_made(client, "compilers", anonymous="on").text
    assert client.get("/studies/compilers/export/package/download/").status_code == 302

    package = package_downloaded(client, "compilers", anonymous="on", names="replace")

    files = text_of(package)
    assert [name for name, text in files.items() if re.search("ngozi|okafor", text, re.IGNORECASE)] == []
    assert "Ask Rater 1." in files["decisions.csv"] and "Rater 1 hunch" in files["agreement.pdf"]
    assert "| m: Rater 1 hunch |" in files["methods.md"]
    assert package_import(file=io.BytesIO(package), lead=team.outsider).differences == []
    call_command(*command, "--names", "keep", stdout=io.StringIO())
    assert "Ask NGOZI." in text_of(path.read_bytes())["decisions.csv"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("An Li", "An overflow, says Li, in a list.", "Member 6 overflow, says Member 6, in a list."),
        ("An Li", "It is an overflow.", None),
        ("王小明", "请问王小明这个", "请问Member 6这个"),
        ("jose.núñez@example.org", "Ask Núñez", "Ask Member 6"),
        ("Mark", "A benchmark marks it.", None),
        ("second", "The second rater may lead.", None),
        ("Chen", "Labelled by Chen.", "Labelled by Member 6."),
        ("C++ (x)", "Plain C and x.", None),
        ("José Núñez", "As Jose Nunez found, déjà vu.", "As Member 6 found, déjà vu."),
        ("Jose Nunez", "Déjà vu, says Nu\u0301n\u0303ez.", "Déjà vu, says Member 6."),
        ("Łukasz Müller", "Lukasz, Muller or Mueller", "Member 6, Member 6 or Member 6"),
        ("Søren Weiß", "Soren WEISS", "Member 6"),
        ("김민준", "김민준에게", "Member 6에게"),
        ("Ngozi Okafor", "Ask n.okafor@cs.uni.example.org.", "Ask Member 6."),
        ("Ngozi Okafor", "Ask <no17@uni.example.org>", "Ask <[an email address]>"),
        ("Ngozi Okafor", "See acme/kiln@abc1234 and @okafor", "See acme/kiln@abc1234 and @Member 6"),
    ],
)
def test_what_counts_as_a_name(team, name, text, expected):
    team.study.members.create(name=name)
    names = MemberNames(team.study, pseudonyms_of(team.study), {"items": []}, keeps_names=False)

    assert names.replaced(text) == (expected or text)
    assert names.places_in({"study": {"description": team.study.description}, "items": []}) == []


def test_keys_and_sheets_name_nobody(team, tmp_path):
    team.study.members.filter(id=team.rater_a.id).update(name="Ngozi Okafor")
    rows = [["symptom"], ["Crash"], ["Hang"]]
    (sheets := tmp_path / "sheets.xlsx").write_bytes(workbook(Ngozi=rows, Zofia=rows))
    options = "--study", "compilers", "--label", "symptom"
    run("import_labels", sheets, *options, "--each-row", "--sheet", "Ngozi", "--sheet", "Zofia")
    assert "Sheet 2 row 2" in text_of(writing.package_bytes(viewer=Owner(team.study), anonymous=True))["decisions.csv"]
    (keys := tmp_path / "keys.csv").write_text("key,symptom,title\nngozi_1,Crash,For Okafor\nokafor_1,Hang,\n")
    run("import_labels", keys, *options, "--item", "key")

    with pytest.raises(Refusal, match="“ngozi” in an item's key or title: ngozi_1"):
        writing.package_bytes(viewer=Owner(team.study), anonymous=True)
    package = writing.package_bytes(viewer=Owner(team.study), anonymous=True, names="replace")

    assert [name for name, text in text_of(package).items() if re.search("(?i)ngozi|okafor|zofia", text)] == []
    copy = package_import(file=io.BytesIO(package), lead=team.outsider)
    assert (copy.differences, copy.study.candidates.count()) == ([], 6)


def test_a_key_that_is_a_link_names_nobody_in_its_escapes(team, tmp_path):
    team.study.members.filter(id=team.rater_a.id).update(name="Zoë Müller")
    rows = [f"https://bugs.example.org/a%2Fb,{who},Crash" for who in ("Müller", "zm@ulm.example", "the door")]
    (keys := tmp_path / "keys.csv").write_text("\n".join(["link,who,symptom", *rows]), encoding="utf-8")
    run("import_labels", keys, "--study", "compilers", "--label", "symptom", "--item", "link", "--item", "who")

    with pytest.raises(Refusal, match="“müller” in an item's key"):
        writing.package_bytes(viewer=Owner(team.study), anonymous=True)
    package = writing.package_bytes(viewer=Owner(team.study), anonymous=True, names="replace")

    assert [name for name, text in text_of(package).items() if re.search("(?i)%BCller|müller|ulm.example", text)] == []
    assert "a%2Fb#row-key-the%20door" in text_of(package)["decisions.csv"]
    copy = package_import(file=io.BytesIO(package), lead=team.outsider)
    assert (copy.differences, copy.study.candidates.count()) == ([], 3)


def test_rounds_are_numbered_as_they_ran_and_the_rule_keeps_no_time_of_day(team, tmp_path):
    history = History(team, 0, tmp_path)
    history.scrape()
    history.apply()
    history.plan()
    history.plan()
    planned_first = history.planned.pop(0)
    history.rate()
    history.scrape()
    history.apply()
    history.planned.append(planned_first)
    history.rate()

    files = text_of(writing.package_bytes(viewer=Owner(team.study), anonymous=True))

    assert [round.name for round in history.rounds] == ["Batch1", "Batch0"]
    assert re.findall(r"^\| (Round \d) \| \d{4}-", files["methods.md"], re.M) == ["Round 1", "Round 2"]
    assert set(re.findall(r'"applied_at": "[0-9-]+T([0-9:.]+)', files["study.json"])) == {"00:00:00"}
