"""drf_bank.py wsgi|asgi SOCKET_FD"""

import os
import socket
import sys
from socketserver import ThreadingMixIn
from uuid import uuid4
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import dj_database_url
import django
import shared
import uvicorn
from django.conf import settings
from opentelemetry.instrumentation.django import DjangoInstrumentor
from sentry_sdk.integrations.django import DjangoIntegration

mode, descriptor = sys.argv[1:]
settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    INSTALLED_APPS=["errata_sdk.once.django"],
    DATABASES={"default": dj_database_url.parse(os.environ["BANK"]) | {"ATOMIC_REQUESTS": mode == "wsgi"}},
    MIDDLEWARE=[
        "errata_sdk.django.ErrataMiddleware",
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.gzip.GZipMiddleware",
        f"{__name__}.Funds",
    ],
    REST_FRAMEWORK={"UNAUTHENTICATED_USER": None},
    ERRATA={"service": "bank"},
)
django.setup()

# ruff: noqa: E402
from django.core.asgi import get_asgi_application
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import JsonResponse
from django.urls import path
from django.utils.decorators import method_decorator
from django.utils.deprecation import MiddlewareMixin
from rest_framework import authentication, decorators, exceptions, generics, serializers, views
from rest_framework.response import Response

from errata_sdk import current_replay
from errata_sdk.django import applied_view
from errata_sdk.once.django import once, was_applied


class Funds(MiddlewareMixin):
    def process_exception(self, request, error):
        if isinstance(error, shared.NoFundsError):
            return JsonResponse({"detail": "Top up."}, status=409)
        return None


class User:
    is_authenticated = True

    def __init__(self, pk):
        self.pk = pk


class Bearer(authentication.BaseAuthentication):
    def authenticate(self, request):
        replay = current_replay()
        return User(replay.user if replay else request.headers["Authorization"][7:]), None


class Payment(serializers.Serializer):
    amount = serializers.IntegerField()
    then = serializers.CharField(allow_blank=True)


def http_error(status):
    error = exceptions.APIException("Try later." * 50)
    error.status_code = status
    return error


class Payments(views.APIView):
    authentication_classes = [Bearer]

    @once
    def post(self, request):
        payment = Payment(data=request.data)
        payment.is_valid(raise_exception=True)
        amount, then = payment.validated_data.values()
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO payments VALUES (DEFAULT, %s, %s) RETURNING id", [request.user.pk, amount]
            )
            [number] = cursor.fetchone()
            if then == "wait":
                cursor.execute("SELECT pg_advisory_xact_lock(7)")
        status = shared.go_on(then, http_error) or 201
        return Response({"id": number}, status=status, headers={"Location": f"/payments/{number}"})


@method_decorator(once(required=True), name="create")
class Inherited(generics.CreateAPIView):
    authentication_classes = [Bearer]
    serializer_class = Payment

    def perform_create(self, serializer):
        serializer.validated_data["then"] = uuid4().hex


@decorators.api_view(["POST"])
@decorators.authentication_classes([Bearer])
@once(required=True)
def function(request):
    return Response(uuid4().hex)


@once(required=True)
async def plain_async(request):
    return JsonResponse({"id": uuid4().hex})


urlpatterns = [
    path("inherited", Inherited.as_view()),
    path("function", function),
    path("plain-async", plain_async),
    path("payments", Payments.as_view()),
    path("applied", applied_view(was_applied)),
    path("seen", lambda request: JsonResponse(shared.seen())),
]


class Server(ThreadingMixIn, WSGIServer):
    pass


call_command("migrate", verbosity=0)
call_command("makemigrations", check=True, dry_run=True, verbosity=0)
shared.observe(DjangoIntegration())
DjangoInstrumentor().instrument()
listener = socket.socket(fileno=int(descriptor))
if mode == "asgi":
    config = uvicorn.Config(
        get_asgi_application(), lifespan="off", ws="none", log_config=None, timeout_keep_alive=600
    )
    uvicorn.Server(config).run([listener])
else:
    server = Server(listener.getsockname(), WSGIRequestHandler, bind_and_activate=False)
    server.socket, (server.server_name, server.server_port) = listener, listener.getsockname()
    server.setup_environ()
    server.set_app(get_wsgi_application())
    server.serve_forever()
