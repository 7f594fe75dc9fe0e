"""The `fuzz` command, with a short seeded campaign on real TVM."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest
from django.core.management import call_command

from annotations.access.viewer import Owner
from annotations.fuzzing import study_shares
from bugstudy.errors import Refusal
from scrapers.models import Item
from tvmfuzz import FuzzError, cli, environments
from tvmfuzz.mutations import HIGH, LOW, mutation_weights

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the fuzzer forks")


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.installs
def test_study_fuzz_and_import(team, tvm_python, tmp_path):
    team.decide(team.answer("Tensor Shape Problem", stage=LOW), team.answer("Tensor Type Problem", stage=HIGH))
    arguments = f"--programs 120 --seed 1 --tvm 0.26.0 --jobs 2 --study {team.study.slug}"
    call_command("fuzz", *arguments.split(), "--out", str(tmp_path))

    summary, findings = json.loads((tmp_path / "summary.json").read_text()), lines(tmp_path / "findings.jsonl")
    assert summary["weights"] == pytest.approx(mutation_weights(study_shares(Owner(team.study))), abs=1e-4)
    assert summary["programs"] == 120
    assert summary["sweep_inputs"] > 10 * summary["sweep_programs"] > 0
    assert summary["valid"] >= 108
    assert summary["verdicts"]["passed"] >= 90
    assert len(findings) >= 2
    assert all(finding["versions"] == ["0.26.0"] and finding["operators"] for finding in findings)
    result = subprocess.run([tvm_python, "-I", tmp_path / findings[0]["reproducer"]], capture_output=True, text=True)
    assert result.returncode != 0
    assert findings[0]["message"].partition(":")[0].replace("Wrong", "Assert")[:6] in result.stderr

    call_command("import_findings", str(tmp_path), "--study", "found")
    assert set(Item.objects.filter(kind="finding").values_list("title", flat=True)) == {
        " ".join(finding["title"].split()) for finding in findings
    }


@pytest.mark.installs
def test_ctrl_c_keeps_the_findings(tvm_python, tmp_path):
    command = [sys.executable, "-m", "tvmfuzz", "--seed", "1", "--jobs", "1", "--tvm", tvm_python, "--out", tmp_path]
    index = tmp_path / "findings.jsonl"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and not (index.exists() and index.stat().st_size):
                time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            out, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    findings = lines(index)
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert f"{len(findings)} findings" in out
    assert all((tmp_path / finding["reproducer"]).is_file() for finding in findings)
    assert all(finding["message"] != "SIGKILL" for finding in findings)


def test_shares_count_decided_bugs_at_the_top_level(team):
    answers = [("Tensor Type Problem", HIGH), ("Node Type Problem", HIGH), ("Typo", LOW), ("Typo", None)]
    team.decide(*(team.answer(cause, stage=stage) for cause, stage in answers), team.not_a_bug())
    team.candidates(1)
    assert study_shares(Owner(team.study)) == pytest.approx({"Type Problem": 0.5, "Typo": 0.5, HIGH: 2 / 3, LOW: 1 / 3})


def test_a_study_without_decisions_cannot_weight(team):
    with pytest.raises(Refusal, match="no decided bug"):
        call_command("fuzz", "--study", team.study.slug)


@pytest.mark.parametrize(
    "arguments",
    [
        *("--minutes 0", "--minutes nan", "--jobs -1", "--jobs 100000", "--timeout 0.01", "--timeout 1e8"),
        *("--weight Typo", "--weight a=-1", "--weight 'Type Problem=1' --weight 'Tensor Shape=1'"),
    ],
)
def test_senseless_options_are_refused(arguments):
    with pytest.raises(SystemExit) as stop:
        cli.main(shlex.split(arguments))
    assert stop.value.code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tvm", "latest"], "neither a version"),
        (["--tvm", sys.executable], "No module named 'tvm'"),
        (["--prelude", "absent.py"], "absent.py: No such file"),
        (["--tests", "absent"], "not a folder"),
    ],
)
def test_a_bad_setting_is_one_message(tmp_path, capsys, arguments, message):
    assert cli.main([*arguments, "--jobs", "1", "--out", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err


def test_earlier_findings_are_never_overwritten(tmp_path):
    (tmp_path / "findings.jsonl").write_text("{}\n")
    with pytest.raises(Refusal, match="already holds findings"):
        call_command("fuzz", "--out", str(tmp_path))
    assert (tmp_path / "findings.jsonl").read_text() == "{}\n"


def test_a_failed_install_leaves_nothing_behind(tmp_path, monkeypatch):
    (uv := tmp_path / "uv").write_text('#!/bin/sh\necho "no such release" >&2\nexit 1\n')
    uv.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TVMFUZZ_CACHE", str(tmp_path / "cache"))
    with pytest.raises(FuzzError, match=r"Could not install TVM 0\.27\.0\.post1.*no such release"):
        environments.interpreter("0.27", print)
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]
