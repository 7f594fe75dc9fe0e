"""The Celery app. Start a worker with `celery -A bugstudy.celery worker`."""

import os
import ssl

from celery import Celery
from django.conf import settings

from bugstudy.processes import limit_numerical_threads

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "bugstudy.settings")
limit_numerical_threads()

RUN_JOB = "bugstudy.run_job"

app = Celery("bugstudy", include=["bugstudy.jobs.tasks"])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://",
    # Left to itself, Celery takes any certificate. Options in the address, such as ssl_ca_certs, replace these.
    broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if settings.REDIS_URL.startswith("rediss://") else None,
    # The job table is the record. A message is only a hint to look at it, and a lost one is sent again.
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 3, "max_retries": 0},
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
)
