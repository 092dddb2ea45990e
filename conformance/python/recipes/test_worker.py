import subprocess
import sys

import redis

WORKER = """
import os, redis
with redis.from_url(os.environ["REDIS_URL"]).lock("lock:report", timeout=60):
    input()
"""


def test_a_worker_keeps_others_out_until_it_is_done(yard):
    lock = redis.from_url(yard.url).lock("lock:report", timeout=60, blocking=False)
    taken = yard.after("SET", key="lock:report").delay(0)
    with subprocess.Popen([sys.executable, "-c", WORKER], stdin=subprocess.PIPE) as worker:
        taken.wait()
        assert not lock.acquire()
        worker.communicate(b"done\n")
    assert lock.acquire()
    lock.release()
