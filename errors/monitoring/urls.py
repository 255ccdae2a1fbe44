from django.urls import path

from errors.monitoring.scraping import PrometheusMetrics

root = [path("metrics", PrometheusMetrics.as_view(), name="prometheus")]
