"""What gunicorn serves."""

import atexit

from bugstudy.launcher import set_up_django
from bugstudy.processes import limit_numerical_threads
from bugstudy.serving.routing import Application
from bugstudy.upgrading import prepare_database_or_exit

limit_numerical_threads()
set_up_django()
prepare_database_or_exit()
# For each of gunicorn's processes, which has 16 threads.
application = Application(processes=2, most_waiting=10)
atexit.register(application.pool.close)
