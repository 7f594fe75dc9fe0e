"""`rate` on the paper's 586 items with one request at a time and with eight, against a stand-in that takes 200 ms.

python -m benchmarks.model_requests [WORKBOOK]
"""

import os
import sys
import tempfile
import time

from tests.model_standin import ModelStandIn
from tests.processes import Installation

LATENCY = 0.2

if __name__ == "__main__":
    whole, asking = {}, {}
    with ModelStandIn(latency=LATENCY) as server, tempfile.TemporaryDirectory() as home:
        installation = Installation(home, **server.environment)
        installation.run("reproduce", *sys.argv[1:])
        for requests in (1, 8):
            server.log.clear()
            start, processor = time.monotonic(), sum(os.times()[2:4])
            done = installation.run("rate", "--study", "dl-compilers", "--model", requests, "--requests", requests)
            whole[requests], processor = time.monotonic() - start, sum(os.times()[2:4]) - processor
            asking[requests] = server.log[-1].at + LATENCY - server.log[0].at
            assert "586 labelled" in done.stdout
            print(
                f"{requests} at once: {whole[requests]:.1f} s for the whole command, {asking[requests]:.1f} s from the "
                f"first request to the last reply, {processor:.1f} s of CPU",
                flush=True,
            )
    print(f"Eight at once finish {whole[1] / whole[8]:.2f} times sooner ({asking[1] / asking[8]:.2f} once started).")
    assert whole[1] >= 6 * whole[8]
