import os

from django.http import HttpResponse
from django.urls import include, path

urlpatterns = [path("readyz", lambda request: HttpResponse()), path("", include(os.environ["PLAIN_URLS"]))]
