"""Learn a web scraper from one labelled page, as Prolog rules that you can read."""

# Nothing is imported until it is used: the command line passes through here before it can
# catch Ctrl-C. Even `typing` takes long enough to be interrupted.
TYPE_CHECKING = False

__all__ = ["IlpwrapError", "IlpwrapWarning", "Wrapper", "learn", "load"]

if TYPE_CHECKING:
    from ilpwrap.api import learn
    from ilpwrap.errors import IlpwrapError, IlpwrapWarning
    from ilpwrap.runtime.wrapper import Wrapper, load
else:
    _MODULES = {
        "IlpwrapError": "errors",
        "IlpwrapWarning": "errors",
        "Wrapper": "runtime.wrapper",
        "learn": "api",
        "load": "runtime.wrapper",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module 'ilpwrap' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"ilpwrap.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
