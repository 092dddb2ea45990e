from celery import Celery

from queues.job import URL, attempt

app = Celery(broker=URL, backend=URL)
app.conf.task_acks_late = True
app.conf.broker_transport_options = {"unacked_restore_interval": 0.1}


@app.task(autoretry_for=[RuntimeError], default_retry_delay=0.1)
def job(first_attempt: str) -> int:
    return attempt(first_attempt)
