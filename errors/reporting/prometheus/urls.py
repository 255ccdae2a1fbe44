from django.urls import path

from errors.reporting.prometheus.scraping import PrometheusMetrics

root = [path("metrics", PrometheusMetrics.as_view(), name="prometheus")]
