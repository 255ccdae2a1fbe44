"""`column__any=[...]`: like `__in` for whole numbers, but as one parameter, so thousands stay cheap."""

from typing import Any

from django.db.models import BigIntegerField, ForeignObject, Lookup


@BigIntegerField.register_lookup
@ForeignObject.register_lookup
class AnyOf(Lookup):
    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::bigint[])", [*parameters, f"{{{','.join(map(str, self.rhs))}}}"]
