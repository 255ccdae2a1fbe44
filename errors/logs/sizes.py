from functools import reduce
from operator import add

from django.db.models import Func, IntegerField, QuerySet
from django.db.models.functions import Coalesce

from errors.logs.models import ErrorLog

_UNBOUNDED = ("payload", "message", "stack_trace", "extra", "headers")


def log_sizes(logs: QuerySet[ErrorLog]) -> dict[int, int]:
    """The bytes in each log's long columns, by id. PostgreSQL knows them without reading the values."""
    lengths = [
        Coalesce(Func(column, function="octet_length", output_field=IntegerField()), 0)
        for column in _UNBOUNDED
    ]
    return dict(logs.values_list("id", reduce(add, lengths)))
