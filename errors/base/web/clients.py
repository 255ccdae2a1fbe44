from django.conf import settings


def client_address(peer: str, forwarded_for: str) -> str:
    """The sender's address. Only the entries that our own proxies added to X-Forwarded-For count."""
    hops = [*filter(None, map(str.strip, forwarded_for.split(","))), peer]
    return hops[max(len(hops) - 1 - int(settings.TRUSTED_PROXIES), 0)]
