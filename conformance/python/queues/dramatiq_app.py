import signal

import dramatiq
from dramatiq.brokers.redis import MAINTENANCE_SCALE, RedisBroker
from dramatiq.results import Results
from dramatiq.results.backends import RedisBackend

from queues.job import URL, attempt

# With this chance, every command looks for the messages of dead workers.
broker = RedisBroker(url=URL, maintenance_chance=MAINTENANCE_SCALE)
broker.add_middleware(Results(backend=RedisBackend(url=URL)))
dramatiq.set_broker(broker)


@dramatiq.actor(store_results=True, min_backoff=100, max_backoff=200)
def job(first_attempt: str) -> int:
    return attempt(first_attempt)


if __name__ == "__main__":
    dramatiq.Worker(broker, worker_timeout=100, worker_threads=2).start()
    signal.pause()
