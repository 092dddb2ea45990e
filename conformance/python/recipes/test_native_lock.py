import os

import redis


def test_it_takes_extends_and_releases():
    # The socket's time-out must outlast WAIT.
    send = redis.from_url(os.environ["REDIS_URL"], socket_timeout=30).execute_command
    fence = send("LOCK.ACQUIRE", "payroll", 60_000, "WAIT", 5000)
    assert fence is not None, "not had in 5 s"
    try:
        # Do the work here, and send the fence with each write.
        assert send("LOCK.EXTEND", "payroll", fence, 60_000) == 1
    finally:
        assert send("LOCK.RELEASE", "payroll", fence) == 1
