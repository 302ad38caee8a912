"""How a run treats the sites that it reads."""

from dataclasses import dataclass

from ilpwrap.sources.options import FetchOptions


@dataclass(frozen=True)
class Manners:
    delay: float = FetchOptions().delay
    concurrency: int = 1
    robots: bool = True
    hosts: tuple[str, ...] | None = ()  # beside those of the start URLs; None allows any
