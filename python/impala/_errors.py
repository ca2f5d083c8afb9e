"""The exceptions for a command that has failed."""


class Error(RuntimeError):
    """The base of the package's errors. A command's has the binary's message."""


class RunError(Error):
    """The work has failed, as when an env raises, training diverges or the binary is killed."""


class UsageError(Error, ValueError):
    """The arguments or the config are wrong, or the run does not fit. A retry will not help."""
