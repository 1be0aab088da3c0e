"""What the app and the service both check before they let a request in."""

import hmac
from ipaddress import ip_address


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def host_in(header: str) -> str:
    """The name in a Host header. A proxy shows there, as does a site whose name leads here.

    >>> host_in("LocalHost:8000"), host_in("[::1]:8000")
    ('localhost', '::1')
    """
    host = header.lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def same(given: str, expected: str) -> bool:
    """Compares in a time that gives nothing away."""
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode(errors="replace"))
