"""Export a study's labels. Open rounds are left out."""

from collections.abc import Iterator
from itertools import chain

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from annotations.access.blindness import require_figures
from annotations.access.leaving import Permission
from annotations.access.viewer import Viewer
from annotations.spreadsheets.exports.benchmark import benchmark_export, left_out_export
from annotations.spreadsheets.exports.candidates import candidates_export
from annotations.spreadsheets.exports.paper import paper_export
from annotations.spreadsheets.exports.predictions import predictions_export
from annotations.spreadsheets.exports.private import withheld_from_benchmark
from annotations.spreadsheets.exports.rows import labels_export
from annotations.spreadsheets.exports.writers import FORMATS
from bugstudy.errors import Refusal
from bugstudy.web.downloads import download_name

LAYOUTS = ["bugstudy", "paper", "candidates", "benchmark", "benchmark-left-out"]
# The others mark or cut some text, which no patch survives.
EXACT_FORMATS = ["jsonl", "json", "parquet"]


def export_pieces(
    *,
    viewer: Viewer,
    format: str,
    annotations: bool = False,
    with_text: bool = False,
    layout: str = "bugstudy",
    predictions: bool = False,
    private: Permission = "ask",
) -> Iterator[bytes]:
    study = require_figures(viewer)
    if format not in FORMATS or layout not in LAYOUTS:
        raise Refusal(f"The formats are {', '.join(FORMATS)}, and the layouts are {', '.join(LAYOUTS)}.")
    if predictions:
        if annotations or layout != "bugstudy":
            raise Refusal("Predictions are exported by themselves, in the usual layout.")
        return FORMATS[format][1](predictions_export(viewer, with_text=with_text))
    if layout == "paper" and annotations:
        raise Refusal("The paper's layout holds decided bugs only. Export the raters' labels in the usual layout.")
    if layout != "bugstudy" and annotations:
        raise Refusal(f"The layout {layout} holds no ratings. Export the raters' labels in the usual layout.")
    if layout == "benchmark" and format not in EXACT_FORMATS:
        raise Refusal(f"A benchmark's patches must stay exact. Its formats are {', '.join(EXACT_FORMATS)}.")
    if private != "ask" and not layout.startswith("benchmark"):
        raise Refusal("Only a benchmark and a package can leave private evidence out.")
    if layout == "benchmark":
        return FORMATS[format][1](benchmark_export(study, withheld_from_benchmark(study, private)))
    if layout == "benchmark-left-out":
        withheld = withheld_from_benchmark(study, private) if private == "omit" else ()
        return FORMATS[format][1](left_out_export(study, withheld))
    if layout == "candidates":
        return FORMATS[format][1](candidates_export(study, with_text=with_text))
    if layout == "paper":
        return FORMATS[format][1](paper_export(study, with_text=with_text))
    return FORMATS[format][1](labels_export(study, annotations=annotations, with_text=with_text))


def export_response(
    *,
    viewer: Viewer,
    format: str,
    annotations: bool = False,
    with_text: bool = False,
    layout: str = "bugstudy",
    predictions: bool = False,
    private: Permission = "ask",
) -> StreamingHttpResponse:
    pieces = export_pieces(
        viewer=viewer,
        format=format,
        annotations=annotations,
        with_text=with_text,
        layout=layout,
        predictions=predictions,
        private=private,
    )
    if format == "xlsx":
        # Only Excel's limits can refuse an export midway, and a download that has begun cannot say why.
        pieces = chain([next(pieces)], pieces)
    response = StreamingHttpResponse(pieces, content_type=FORMATS[format][0])
    subject = "annotations" if annotations else "predictions" if predictions else "bugs"
    subject = subject if layout in ("bugstudy", "paper") else layout
    scope = [words for words, applies in (("paper layout", layout == "paper"), ("with text", with_text)) if applies]
    filename = download_name(viewer.study.slug, subject, scope=scope, extension=format)
    response["Content-Disposition"] = content_disposition_header(True, filename) or "attachment"
    return response
