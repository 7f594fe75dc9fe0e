from django.core.handlers.wsgi import WSGIHandler

from bugstudy.launcher import set_up_django

set_up_django()
application = WSGIHandler()
