"""Learn a web scraper from one labelled page, as Prolog rules that you can read."""

# Nothing is imported until it is used: the command line passes through here before it can
# catch Ctrl-C. Even `typing` takes long enough to be interrupted.
TYPE_CHECKING = False

__all__ = ["IlpwrapError", "IlpwrapWarning", "Wrapper", "learn", "load"]

if TYPE_CHECKING:
    from ilpwrap.api import Wrapper, learn, load
    from ilpwrap.errors import IlpwrapError, IlpwrapWarning
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'ilpwrap' has no attribute {name!r}")
        module = "ilpwrap.errors" if name.startswith("Ilpwrap") else "ilpwrap.api"
        globals()[name] = getattr(import_module(module), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
