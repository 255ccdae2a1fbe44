"""Who a request is from, for the limits on sign-ins and mobile logs."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings

# Where a proxy of the operator's can stand. Nobody on the internet connects from these.
_INTERNAL = [
    *map(ip_network, ["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"]),
    *map(ip_network, ["169.254.0.0/16", "::1/128", "fc00::/7", "fe80::/10"]),
]
MAX_PROXIES = 10
# Azure's proxies add the port, which is new for each connection.
_with_port = re.compile(r"\[(.*)\](?::\d+)?|([0-9.]+):\d+").fullmatch


def client_address(peer: str, forwarded_for: str) -> str:
    """Only the entries that our own proxies added to X-Forwarded-For count.

    Unless ERRATA_TRUSTED_PROXIES says how many there are, each hop with an internal address is taken for one.
    """
    hops = [*filter(None, map(str.strip, forwarded_for.split(",")[-MAX_PROXIES:])), peer]
    if settings.TRUSTED_PROXIES is None:
        while len(hops) > 1 and _is_internal(hops[-1]):
            hops.pop()
    else:
        hops = hops[: max(len(hops) - settings.TRUSTED_PROXIES, 1)]
    address = _parsed(hops[-1])
    # An IPv6 sender chooses freely among a whole /64.
    return address.packed[:8].hex() if isinstance(address, IPv6Address) else str(address or hops[-1])


def _is_internal(hop: str) -> bool:
    address = _parsed(hop)
    return address is not None and any(address in network for network in _INTERNAL)


def _parsed(hop: str) -> IPv4Address | IPv6Address | None:
    parts = _with_port(hop)
    try:
        address = ip_address(parts[1] or parts[2] if parts else hop)
    except ValueError:
        return None
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
