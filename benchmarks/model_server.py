"""Label 20 of the paper's pull requests through a real server, such as llama-server, in a scratch installation.

python -m benchmarks.model_server http://127.0.0.1:8080/v1 MODEL [--workbook FILE] [further options of `rate`]
"""

import json
import tempfile
import time
from argparse import ArgumentParser

from tests.processes import Installation

ITEMS = 20

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("address")
    parser.add_argument("model")
    parser.add_argument("--workbook", help="the paper's workbook, which is otherwise downloaded")
    arguments, further = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as home:
        installation = Installation(home, BUGSTUDY_MODEL_URL=arguments.address)
        installation.run("reproduce", *([arguments.workbook] if arguments.workbook else []))
        study, start = ["--study", "dl-compilers"], time.perf_counter()
        installation.start("rate", *study, "--model", arguments.model, "--limit", ITEMS, *further).wait()
        print(f"{time.perf_counter() - start:.0f} s")
        print(installation.run("agreement", *study, "--models").stdout)
        rows = installation.run("export_labels", *study, "--predictions", "--format", "jsonl").stdout.splitlines()
    labelled = {json.loads(row)["item"] for row in rows}
    assert len(labelled) == ITEMS, f"Only {len(labelled)} of {ITEMS} items were labelled."
