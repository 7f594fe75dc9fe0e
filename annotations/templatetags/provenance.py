from django import template

from annotations.studies.notices import study_notices

register = template.Library()
register.filter("notices", study_notices)
