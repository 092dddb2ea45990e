import os
import signal

import redis

URL = f"redis://{os.environ['REDIS_ADDRESS']}"
# What the first attempt does. Later ones succeed.
SUCCEEDS, FAILS, CRASHES = "succeeds", "fails", "crashes"


def attempt(first_attempt: str) -> int:
    """Returns the number of the attempt that got through."""
    with redis.from_url(URL) as client:
        number = client.rpush(f"attempts:{first_attempt}", os.getpid())
    if number == 1 and first_attempt == FAILS:
        raise RuntimeError("the first attempt fails")
    if number == 1 and first_attempt == CRASHES:
        os.kill(os.getpid(), signal.SIGKILL)
    return number
