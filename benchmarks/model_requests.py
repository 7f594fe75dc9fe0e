"""`rate` on the paper's 586 items with one request at a time and with eight, against a stand-in that takes 200 ms.

python -m benchmarks.model_requests [WORKBOOK]
"""

import sys
import tempfile
import time

from tests.model_standin import ModelStandIn
from tests.processes import Installation

if __name__ == "__main__":
    seconds = {}
    with ModelStandIn(latency=0.2) as server, tempfile.TemporaryDirectory() as home:
        installation = Installation(home, **server.environment)
        installation.run("reproduce", *sys.argv[1:])
        for requests in (8, 1):
            start = time.perf_counter()
            done = installation.run("rate", "--study", "dl-compilers", "--model", requests, "--requests", requests)
            seconds[requests] = time.perf_counter() - start
            assert "586 labelled" in done.stdout
            print(f"{requests} at once: {seconds[requests]:.1f} s for the whole command", flush=True)
    print(f"Eight at once finish {seconds[1] / seconds[8]:.2f} times sooner.")
    assert seconds[1] >= 6 * seconds[8]
