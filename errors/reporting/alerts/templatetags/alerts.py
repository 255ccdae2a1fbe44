from django import template

from errors.reporting.alerts.failures import explain
from errors.reporting.alerts.wording import details

register = template.Library()
register.filter(explain)
register.filter(details)
