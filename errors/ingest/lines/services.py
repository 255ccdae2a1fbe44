"""Names the service of a line that does not, from where it ran. All its replicas get one name."""

import re
from contextlib import suppress

from errors.base.jsontext import MalformedJson, members, text
from errors.ingest.lines.names import Members

# Helm charts give these names to the containers of any service.
_GENERIC_CONTAINERS = ("app", "main")
# The kubelet calls a container's file POD_NAMESPACE_CONTAINER-ID.log.
_container_log = re.compile(r"(?:[^/]*+/)*+([^_]++)_[^_]++_([^_]+)-[0-9a-f]{64}\.log").fullmatch
_MAX_HOST_LENGTH = 253
# Kubernetes makes its suffixes from these, so that they spell no word.
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
_without_replica = re.compile(rf"(?:-{_RANDOM}{{6,10}}|-\d+)?-{_RANDOM}{{5}}$|(?:-?\d+)$").sub
_is_anonymous = re.compile(r"[0-9a-f]{12,}|ip-[\d-]+|[0-9a-f-]{32,}|localhost").fullmatch


def container_service(wrapper: Members) -> str:
    pod: Members = {}
    with suppress(MalformedJson):
        pod = members(wrapper.get("kubernetes", b"{}"))
    container = text(pod.get("container_name") or wrapper.get("container_name", b"null")).lstrip("/")
    pod_name = text(pod.get("pod_name", b"null"))
    if not container and (named := _container_log(text(wrapper.get("container_log", b"null")))):
        pod_name, container = named.groups()
    return (container in _GENERIC_CONTAINERS and host_service(pod_name)) or container


def host_service(host: str) -> str:
    """`orders` for the pod `orders-7d9f8b6c5-x2x4z` or the host `orders-2.example.com`. Empty for an id."""
    name = host[:_MAX_HOST_LENGTH].partition(".")[0]
    return "" if _is_anonymous(name) else _without_replica("", name)
