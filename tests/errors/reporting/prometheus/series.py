from prometheus_client.parser import text_string_to_metric_families


def samples(response):
    assert response.status_code == 200
    families = text_string_to_metric_families(response.content.decode())
    return [sample for family in families for sample in family.samples]


def values(response, name, *labels):
    """A series' values by the given labels. Fails if those do not tell the series apart."""
    found = [sample for sample in samples(response) if sample.name == name]
    by_labels = {tuple(sample.labels[label] for label in labels): sample.value for sample in found}
    assert len(by_labels) == len(found)
    return by_labels


def events(client):
    return values(client.get("/metrics"), "error_events_total", "error_code", "endpoint")
