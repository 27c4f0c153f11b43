import subprocess
import sys
import time
from itertools import count, islice

import pytest

from earmark.parallel import FORKS, in_parallel


def test_results_keep_their_order():
    def slow_for_small(number):
        time.sleep(0.01 / (1 + number))
        return number

    assert list(in_parallel(slow_for_small, range(20), 3)) == list(range(20))


def test_it_reads_only_a_little_ahead():
    endless = count()
    assert list(islice(in_parallel(abs, endless, 2), 3)) == [0, 1, 2]
    assert next(endless) <= 8


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(lambda number: 1 / number, range(-5, 50), 2))


@pytest.mark.skipif(not FORKS, reason="needs forks")
def test_processes_keep_the_order_and_the_death_of_one_is_an_error():
    code = """if True:
        import os
        from earmark.parallel import in_processes
        with in_processes(lambda n: (n, os.getpid()), range(30), 2) as results:
            numbers, pids = zip(*results)
        print(numbers == tuple(range(30)), os.getpid() in pids)
        with in_processes(os._exit, range(30), 2) as results:
            list(results)
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.stdout == "True False\n"
    assert "A process was killed" in done.stderr
