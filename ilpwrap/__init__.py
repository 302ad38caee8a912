"""Learn a web scraper from one labelled page, as Prolog rules that you can read."""

from ilpwrap.api import learn
from ilpwrap.errors import IlpwrapError, IlpwrapWarning
from ilpwrap.runtime.wrapper import Wrapper, load

__all__ = ["IlpwrapError", "IlpwrapWarning", "Wrapper", "learn", "load"]
