"""How a run treats the sites that it reads."""

from dataclasses import dataclass

from ilpwrap.sources.options import FetchOptions


@dataclass(frozen=True)
class Manners:
    delay: float = FetchOptions().delay
    concurrency: int = 1
    robots: bool = True
    hosts: tuple[str, ...] = ()  # beside those of the URLs that the user named
