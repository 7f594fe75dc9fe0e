import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from tvmfuzz import schedule


@pytest.mark.parametrize("threads", [1, 4])
def test_what_a_case_knows_of_earlier_ones_does_not_depend_on_the_threads(monkeypatch, threads):
    monkeypatch.setattr(schedule, "AHEAD", 5)
    recorded = []
    plan = schedule.Schedule((index, len(recorded)) for index in range(60))

    def test(case):
        time.sleep(Random(case[0]).random() / 300)
        return -case[0]

    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(plan.work, test, lambda *both: recorded.append(both)) for _ in range(threads)]
    assert [job.result() for job in jobs] == [None] * threads
    assert recorded == [((index, max(index - 4, 0)), -index) for index in range(60)]
