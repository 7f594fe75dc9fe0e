"""Read a fuzzer's findings.jsonl. The file and all that it names are user input, and nothing is run."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bugstudy.errors import Refusal

FORMAT = 1
MAX_FINDINGS = 10_000
MAX_FILE_BYTES = 20_000_000
MAX_ATTACHMENT_BYTES = 1_000_000
MAX_TOTAL_CHARACTERS = 200_000_000
MAX_TEXT = 20_000
MAX_NAMES = 200


@dataclass(frozen=True)
class Finding:
    key: str
    kind: str
    title: str
    body: str


def findings_read(path: Path) -> list[Finding]:
    """One bad line refuses the whole file. A finding that is listed twice counts once."""
    path = path / "findings.jsonl" if path.is_dir() else path
    findings: dict[str, Finding] = {}
    total = 0
    for number, line in enumerate(_text(path, MAX_FILE_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        try:
            finding = _finding(_record(line), path.parent.resolve())
            if findings.setdefault(finding.key, finding) != finding:
                raise Refusal("An earlier line gives another finding the same id.")
        except Refusal as refusal:
            raise Refusal(f"{path}, line {number}: {refusal}") from None
        total += len(finding.body)
        if number > MAX_FINDINGS or total > MAX_TOTAL_CHARACTERS:
            raise Refusal(f"{path} has over {MAX_FINDINGS:,} lines, or 200 MB of scripts and output. Split it.")
    if not findings:
        raise Refusal(f"{path} holds no findings. Run `bugstudy fuzz` for longer.")
    return list(findings.values())


def _text(path: Path, limit: int) -> str:
    try:
        if not path.is_file():
            raise Refusal(f"There is no file {path}.")
        if path.stat().st_size > limit:
            raise Refusal(f"{path} is larger than {limit // 1_000_000} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None


def _record(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise Refusal("Each line must be one whole JSON object, as `bugstudy fuzz` writes it.")
    if record.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise Refusal(f"This release reads findings of format {FORMAT} only. Upgrade it.")
    return record


def _storable(text: str) -> str:
    """PostgreSQL takes no NUL, and no database takes half a surrogate pair."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def _string(record: dict[str, Any], name: str, *, required: bool = True, limit: int = MAX_TEXT) -> str:
    value = record.get(name)
    if value is None and not required:
        return ""
    if not isinstance(value, str) or len(value) > limit:
        raise Refusal(f'"{name}" must be text of at most {limit:,} characters.')
    return _storable(value)


def _names(record: dict[str, Any], name: str, *, required: bool = True) -> str:
    values = record.get(name, None if required else [])
    if not isinstance(values, list) or len(values) > MAX_NAMES or not all(isinstance(v, str) for v in values):
        raise Refusal(f'"{name}" must be a list of at most {MAX_NAMES} texts.')
    return _string({name: ", ".join(values)}, name)


def _attachment(folder: Path, name: str) -> str:
    try:
        path = (folder / name).resolve()
    except (OSError, RuntimeError):  # a loop of links
        raise Refusal(f"{name[:200]!r} leads to no file.") from None
    if Path(name).is_absolute() or not path.is_relative_to(folder):
        raise Refusal(f"{name[:200]!r} must be a relative path that stays in the findings' folder.")
    return _storable(_text(path, MAX_ATTACHMENT_BYTES))


def _listing(text: str, language: str) -> str:
    """A fence longer than any run of backticks in the text, so that the text cannot end it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _finding(record: dict[str, Any], folder: Path) -> Finding:
    kind, message = _string(record, "kind", limit=100), _string(record, "message")
    operators = _names(record, "operators")
    facts = {
        "Operators": operators,
        "Passes": _names(record, "passes", required=False),
        "Seen on": _names(record, "versions"),
        "Not seen on": _names(record, "unaffected_versions", required=False),
        "Oracles": _names(record, "oracles", required=False),
        "Message": message,
    }
    script = _attachment(folder, _string(record, "reproducer", limit=1000))
    parts = [_listing("\n".join(f"{name}: {fact}" for name, fact in facts.items() if fact), "text")]
    parts += ["### Script", _listing(script, "python")]
    if output := _string(record, "output", required=False, limit=1000):
        parts += ["### Output", _listing(_attachment(folder, output), "text")]
    identity = _string(record, "id", required=False) or hashlib.sha256(f"{kind}\n{script}".encode()).hexdigest()[:12]
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", identity):
        raise Refusal('"id" must be up to 64 letters, digits, dots, hyphens and underscores.')
    title = _string(record, "title", required=False) or f"{operators}: {message}"
    return Finding(f"finding:{identity}", kind, " ".join(title.split())[:300], "\n\n".join(parts))
