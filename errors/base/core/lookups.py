"""Lookups for long lists of ids. The portal imports this when it starts."""

from typing import Any

from django.db import models

from errors.base.core.sql import id_array


@models.BigIntegerField.register_lookup
@models.ForeignObject.register_lookup
class AnyOf(models.Lookup):
    """Like `__in` for whole numbers, but as one parameter, so that thousands of them stay cheap."""

    lookup_name = "any"
    prepare_rhs = False
    operand = "{}"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{self.operand.format(column)} = ANY(%s::bigint[])", [*parameters, id_array(self.rhs)]


@models.BigIntegerField.register_lookup
@models.ForeignObject.register_lookup
class Among(AnyOf):
    """Like `__any`, but `+ 0` keeps PostgreSQL off the column's index, which it might scan once per id."""

    lookup_name = "among"
    operand = "({} + 0)"
