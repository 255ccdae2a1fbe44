"""Lookups for long lists of ids and of patterns. The portal imports this when it starts."""

from typing import Any

from django.db import models

from errors.base.core.sql import id_array


@models.BigIntegerField.register_lookup
@models.ForeignObject.register_lookup
class AnyOf(models.Lookup):
    """Like `__in` for whole numbers, but as one parameter, so that thousands of them stay cheap.

    A set is cheapest, since Django looks for expressions in a list.
    """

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


@models.CharField.register_lookup
@models.TextField.register_lookup
class Matches(models.Lookup):
    """The whole text, in any letter case, against any of some patterns in which an asterisk is a wildcard.

    For a query with many: PostgreSQL remembers 32 regular expressions, and compiles more for each row.
    """

    lookup_name = "matches"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        patterns = [connection.ops.prep_for_like_query(each).replace("*", "%") for each in self.rhs]
        return f"{column} ILIKE ANY(%s::text[])", [*parameters, patterns]
