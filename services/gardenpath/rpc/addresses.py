"""HOST:PORT."""

import ipaddress

from gardenpath.errors import InputError


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"an address has the form HOST:PORT, not {address!r}")
    return host, int(port)


def check_exposure(host: str, *, guarded: bool) -> None:
    if not guarded and not is_loopback(host):
        raise InputError(f"set GARDENPATH_TOKENS to listen on {host}: without tokens anyone could use this server")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
