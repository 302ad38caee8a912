"""What can go wrong. A message says what happened, where, and what to do next."""


class IlpwrapError(Exception):
    """The job cannot run. The command line prints the message and exits with 2."""


class UsageError(IlpwrapError):
    """An option is wrong, or the options do not go together. No work was begun."""


class LabelError(IlpwrapError):
    """The labels, or their schema, cannot be read or learned from."""


class WrapperError(IlpwrapError):
    """A Prolog file is broken, or holds something that is not allowed to run."""


class PageError(IlpwrapError):
    """One page cannot be read. A batch reports it and goes on."""


class MissingDependency(IlpwrapError):
    """SWI-Prolog or an extra is not installed. The message gives the install command."""

    @classmethod
    def extra(cls, name: str, purpose: str) -> "MissingDependency":
        return cls(
            f"{purpose} needs the '{name}' extra. "
            f"In ilpwrap's source folder, run: pip install '.[{name}]'"
        )


class IlpwrapWarning(UserWarning):
    """The job ran, but not all went well. The command line exits with 1 in these cases."""


class DoubtWarning(UserWarning):
    """A value was given, but differs from those that its rule was learned on."""
