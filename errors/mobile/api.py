from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from errors.base.web.api import ApplicationViewSet, SortedPagination
from errors.base.web.filters import StrictFilterBackend
from errors.base.web.periods import Window
from errors.logs.counts import bars_of
from errors.mobile.facets import DEFAULT_PERIOD, count_logs
from errors.mobile.filters import MobileLogFilter, find_log
from errors.mobile.models import FACETS, MobileLog
from errors.mobile.serializers import MobileFacetsSerializer, MobileLogSerializer


@extend_schema_view(
    list=extend_schema(
        summary="List mobile logs", description="Newest first, with no time limit unless one is given."
    )
)
class MobileLogViewSet(ListModelMixin, ApplicationViewSet):
    queryset = MobileLog.objects.all()
    serializer_class = MobileLogSerializer
    filterset_class = MobileLogFilter
    pagination_class = SortedPagination
    lookup_url_kwarg = "log_id"

    @extend_schema(summary="One mobile log")
    def retrieve(self, request: Request, log_id: int) -> Response:
        return Response(MobileLogSerializer(find_log(self.actor, log_id)).data)

    @extend_schema(summary="Count mobile logs", filters=True, responses=MobileFacetsSerializer)
    @action(detail=False)
    def facets(self, request: Request) -> Response:
        """By cause, app version, device, network, screen and platform. By default, over 7 days."""
        filters = StrictFilterBackend().get_filterset(request, self.get_queryset(), self)
        bars = bars_of(Window.parse(request.query_params, DEFAULT_PERIOD))
        counts = count_logs(self.actor.application, filters, bars)
        answer = {
            "causes": counts.tallies["cause"],
            "shares": {facet: counts.shares(facet) for facet in FACETS},
            "sampled": counts.sampled_since is not None,
        }
        return Response(MobileFacetsSerializer(answer).data)
