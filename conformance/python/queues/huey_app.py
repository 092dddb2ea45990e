import os

from huey import RedisHuey

from queues.job import URL, attempt

# Where the clock can be moved, the lease is too long for a slow machine to outlast.
LOCK_SECONDS = 600 if os.environ["SERVER_KIND"] == "lockyard" else 1

huey = RedisHuey("shop", url=URL)
lock = huey.lock_task("report", ttl=LOCK_SECONDS)


@huey.task(retries=1)
def job(first_attempt: str) -> int:
    return attempt(first_attempt)


@huey.task()
@lock
def locked_job(first_attempt: str) -> int:
    return attempt(first_attempt)
