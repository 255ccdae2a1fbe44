"""A Django service for test_django.py: django_site.py wsgi|asgi SOCKET_FD DATABASE_FILE"""

import socket
import sys
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import uvicorn
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import Http404, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from errata_sdk import correlation_id, current_replay, worker
from errata_sdk.django import applied_view


class User:
    is_authenticated = True
    pk = 204


def troublesome(get_response):
    def middleware(request):
        request.user = User()
        if "before" in request.GET:
            raise TimeoutError
        response = get_response(request)
        if "after" in request.GET:
            raise TimeoutError
        return response

    return middleware


@csrf_exempt
def write_then_fail(request, pk):
    connection.cursor().execute("INSERT INTO items VALUES (%s)", [pk])
    if "parse" in request.GET:
        request.FILES["audio"].read()
    raise TimeoutError("internal detail")


@csrf_exempt
def missing(request, slug):
    raise Http404


def echo(request):
    replay = current_replay()
    return JsonResponse(
        {"id": correlation_id(), "user": replay and replay.user, "body": request.body.decode()}
    )


@csrf_exempt
def write(request, status):
    connection.cursor().execute("INSERT INTO kept VALUES (%s)", [len(request.FILES)])
    return JsonResponse({}, status=status)


def was_applied(operation):
    return {"done": True, "lost": False}[operation.idempotency_keys[0]]


async def was_applied_async(operation):
    return was_applied(operation)


urlpatterns = [
    path("write/<int:status>", write),
    path("items/<int:pk>", write_then_fail),
    re_path(r"^missing/(?P<slug>[^/.]+)/$", missing),
    path("echo", echo),
]

if __name__ == "__main__":
    interface, descriptor, database = sys.argv[1:]
    worker._COUNTS_SECONDS = 0.1
    settings.configure(
        ROOT_URLCONF=__name__,
        SECRET_KEY="tests",
        ALLOWED_HOSTS=["127.0.0.1"],
        DATABASES={
            "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database, "ATOMIC_REQUESTS": True}
        },
        MIDDLEWARE=[
            "errata_sdk.django.ErrataMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            f"{__name__}.troublesome",
        ],
        ERRATA={"service": "shop"},
    )
    urlpatterns.append(path("applied", applied_view(was_applied)))
    urlpatterns.append(path("applied-async", applied_view(was_applied_async)))
    listener = socket.socket(fileno=int(descriptor))
    if interface == "asgi":
        uvicorn.Server(uvicorn.Config(get_asgi_application(), lifespan="off", ws="none")).run([listener])
    else:
        server = WSGIServer(listener.getsockname(), WSGIRequestHandler, bind_and_activate=False)
        server.socket, (server.server_name, server.server_port) = listener, listener.getsockname()
        server.setup_environ()
        server.set_app(get_wsgi_application())
        server.serve_forever()
