"""Each library runs jobs in a worker process: one that succeeds, one that fails once, and one that
kills its worker.

Most time a dead worker by the client's clock, for a minute or more. The tests backdate its record.
"""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import redis
import rq
from queues import celery_app, dramatiq_app, huey_app
from queues.job import CRASHES, FAILS, SUCCEEDS, URL, attempt

from support.fixtures import PATIENCE_SECONDS, eventually


@contextmanager
def worker(command, stop=signal.SIGTERM):
    with subprocess.Popen(
        [sys.executable, "-m", *command.split()], cwd=Path(__file__).parent
    ) as it:
        try:
            yield it
            it.send_signal(stop)
            it.wait(PATIENCE_SECONDS)
        finally:
            it.kill()


def work_until_killed(command):
    with worker(command) as process:
        assert process.wait(PATIENCE_SECONDS) == -signal.SIGKILL


def backdate(client, key):
    """Makes the times in a sorted set long past."""
    members = client.zrange(key, 0, -1)
    assert members
    client.zadd(key, dict.fromkeys(members, 1), xx=True)


class TestRq:
    WORKER = f"rq.cli worker --url {URL} --quiet"

    def finish(self, *jobs):
        # Stopped gently, the worker now and then waits a minute for its pub/sub thread.
        with worker(self.WORKER, stop=signal.SIGKILL):
            eventually(lambda: all(job.is_finished for job in jobs))

    @pytest.fixture
    def queue(self):
        with redis.from_url(URL) as client:
            yield rq.Queue(connection=client)

    def test_jobs_finish_one_after_a_retry(self, queue):
        jobs = [queue.enqueue(attempt, first, retry=rq.Retry(1)) for first in (SUCCEEDS, FAILS)]
        self.finish(*jobs)
        assert [job.return_value(refresh=True) for job in jobs] == [1, 2]
        assert queue.finished_job_registry.count == 2

    def test_a_crashed_workers_job_goes_to_the_next(self, queue):
        job = queue.enqueue(attempt, CRASHES, retry=rq.Retry(1))
        # This kind does not fork, so the job takes the whole worker with it.
        work_until_killed(f"{self.WORKER} --worker-class rq.SimpleWorker")
        assert job.get_status() == "started"
        backdate(queue.connection, queue.started_job_registry.key)
        self.finish(job)
        assert job.return_value(refresh=True) == 2


class TestCelery:
    WORKER = "celery -q -A queues.celery_app worker --pool solo --without-mingle"

    def test_jobs_finish_one_after_a_retry(self):
        with worker(self.WORKER):
            results = [celery_app.job.delay(first) for first in (SUCCEEDS, FAILS)]
            assert [result.get(PATIENCE_SECONDS) for result in results] == [1, 2]

    def test_a_crashed_workers_job_goes_to_the_next(self, client):
        result = celery_app.job.delay(CRASHES)
        work_until_killed(self.WORKER)
        backdate(client, "unacked_index")
        with worker(self.WORKER):
            assert result.get(PATIENCE_SECONDS) == 2


class TestHuey:
    WORKER = "huey.bin.huey_consumer queues.huey_app.huey --quiet --no-periodic"

    def test_jobs_finish_one_after_a_retry(self):
        first, second = huey_app.job(SUCCEEDS), huey_app.job(FAILS)
        with worker(self.WORKER):
            # The error of a failed attempt is a result too, until the retry replaces it.
            eventually(lambda: huey_app.huey.get(second.id, peek=True) == 2)
        assert [first.get(), second.get()] == [1, 2]

    def test_a_crashed_workers_lock_ends_with_its_lease(self, yard):
        """huey does not deliver a job twice, so the crashed one has to be sent again."""
        yard.expect("leaked-lock")
        # Every use of its lock is HSETNX with the value 1, then HEXPIRE, and at the end HDEL.
        yard.expect("no-expiry", "shared-token", "blind-release")
        huey_app.locked_job(CRASHES)
        work_until_killed(self.WORKER)
        yard.advance(huey_app.LOCK_SECONDS)
        eventually(lambda: not huey_app.lock.is_locked())
        with worker(self.WORKER):
            assert huey_app.locked_job(CRASHES).get(blocking=True, timeout=PATIENCE_SECONDS) == 2
        assert not huey_app.lock.is_locked()


class TestDramatiq:
    WORKER = "queues.dramatiq_app"

    @staticmethod
    def result(message):
        return message.get_result(block=True, timeout=PATIENCE_SECONDS * 1000)

    def test_jobs_finish_one_after_a_retry(self):
        messages = [dramatiq_app.job.send(first) for first in (SUCCEEDS, FAILS)]
        with worker(self.WORKER):
            assert [self.result(message) for message in messages] == [1, 2]
            dramatiq_app.broker.join("default", timeout=PATIENCE_SECONDS * 1000)

    def test_a_crashed_workers_job_goes_to_the_next(self, client):
        message = dramatiq_app.job.send(CRASHES)
        work_until_killed(self.WORKER)
        backdate(client, "dramatiq:__heartbeats__")
        with worker(self.WORKER):
            assert self.result(message) == 2
