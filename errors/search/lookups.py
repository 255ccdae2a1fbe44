"""Like `__in` for whole numbers, but as one parameter, so that thousands of them stay cheap."""

from typing import Any

from django.db.models import BigIntegerField, ForeignObject, Lookup

from errors.base.core.sql import id_array


@BigIntegerField.register_lookup
@ForeignObject.register_lookup
class AnyOf(Lookup):
    lookup_name = "any"
    prepare_rhs = False
    operand = "{}"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{self.operand.format(column)} = ANY(%s::bigint[])", [*parameters, id_array(self.rhs)]


@BigIntegerField.register_lookup
@ForeignObject.register_lookup
class Among(AnyOf):
    """Only sifts rows that were found another way. With an index, PostgreSQL might scan once per number."""

    lookup_name = "among"
    operand = "({} + 0)"
