from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.access.roles import Permission
from errors.base.web.api import ApiView, page_of
from errors.mobile.facets import facets_of
from errors.mobile.finding import MobileQuery, find_log, newest_logs, with_id_recognised
from errors.mobile.serializers import MobileFacetsSerializer, MobileLogSerializer
from errors.mobile.windows import window_of


class MobileLogs(ApiView):
    needs = Permission.READ_LOGS

    @extend_schema(
        summary="List mobile logs", parameters=[MobileQuery], responses=page_of(MobileLogSerializer)
    )
    def get(self, request: Request) -> Response:
        """Newest first, with no time limit unless one is given."""
        rows = newest_logs(self.actor, with_id_recognised(self.actor, self.query(MobileQuery)))
        return self.listing(MobileLogSerializer(rows.items, many=True).data, rows.next_cursor)


class MobileFacets(ApiView):
    needs = Permission.READ_LOGS

    @extend_schema(summary="Count mobile logs", parameters=[MobileQuery], responses=MobileFacetsSerializer)
    def get(self, request: Request) -> Response:
        """By cause, app version, device, network, screen and platform. By default, over 7 days."""
        query = with_id_recognised(self.actor, self.query(MobileQuery))
        bars = window_of(query)
        return Response(
            MobileFacetsSerializer(facets_of(self.actor, query | {"since": bars.since}, bars)).data
        )


class OneMobileLog(ApiView):
    needs = Permission.READ_LOGS

    @extend_schema(summary="One mobile log", responses=MobileLogSerializer)
    def get(self, request: Request, log_id: int) -> Response:
        return Response(MobileLogSerializer(find_log(self.actor, log_id)).data)
