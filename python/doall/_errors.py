"""The exceptions. Their messages are those of the command."""


class Error(Exception):
    """Any failure that Doall reports."""


class CompileError(Error):
    """The source cannot be read or is not a valid program, or a define does not fit it."""


class SourceNotFoundError(CompileError, FileNotFoundError):
    """There is no source file at the path."""


class RunError(Error):
    """A call failed."""


class ArgumentError(RunError, TypeError, ValueError):
    """An argument is missing, or does not fit its parameter. Nothing has run."""


class DeviceError(RunError):
    """A device, a feature of one, or a tool such as the C compiler is missing or has failed."""


def from_status(status: int, message: str) -> Error:
    """The exception for one of the command's exit statuses."""
    return {1: CompileError, 2: ArgumentError, 3: RunError, 4: DeviceError}[status](message)
