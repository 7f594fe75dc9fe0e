"""What gunicorn serves."""

from django.core.handlers.wsgi import WSGIHandler

from bugstudy.database import prepare_database_or_exit
from bugstudy.launcher import set_up_django

set_up_django()
prepare_database_or_exit()
application = WSGIHandler()
