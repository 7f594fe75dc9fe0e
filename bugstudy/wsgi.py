"""What gunicorn serves."""

from django.core.handlers.wsgi import WSGIHandler

from bugstudy.launcher import set_up_django
from bugstudy.upgrading import prepare_database_or_exit

set_up_django()
prepare_database_or_exit()
application = WSGIHandler()
