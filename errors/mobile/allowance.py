"""How much the public mobile key may write."""

import ipaddress
import math
from datetime import timedelta

from django.conf import settings

from errors.base.access.throttle import spend
from errors.base.core.problems import TooLarge, TooMany

MAX_REQUEST_BYTES = 1024 * 1024
# A request counts as one log for each of these, when that is more than it holds.
BYTES_PER_LOG = 4096
# One address may use this part of the application's allowance. Carriers put many phones behind one.
ADDRESS_SHARE = 0.2
_MINUTE = timedelta(minutes=1)


def spend_allowance(application_id: int, address: str, *, logs: int, size: int) -> None:
    """Raises TooMany. `size` is the inflated body's, in bytes."""
    everyone = settings.MOBILE_LOGS_PER_MINUTE
    one_address = math.ceil(everyone * ADDRESS_SHARE)
    if logs > one_address:
        raise TooLarge(f"Send at most {one_address} mobile logs in one request.")
    cost = min(max(logs, size // BYTES_PER_LOG, 1), one_address)
    # The address goes first, so that what it is refused costs the others nothing.
    if not spend(f"mobile {application_id} {_network(address)}", limit=one_address, per=_MINUTE, amount=cost):
        raise TooMany(f"One address may send {one_address} mobile logs a minute.")
    if not spend(f"mobile {application_id}", limit=everyone, per=_MINUTE, amount=cost):
        raise TooMany(f"The application may receive {everyone} mobile logs a minute.")


def _network(address: str) -> str:
    """An IPv6 sender chooses freely among a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or parsed.packed[:8].hex())
