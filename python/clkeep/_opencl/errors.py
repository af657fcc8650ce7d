"""The package's exceptions and warnings."""

import builtins


class Error(Exception):
    """An OpenCL call failed, or was refused before it reached the driver.

    `routine` names the call, and `code` is its `status_code`.
    """

    def __init__(self, what: object = "", routine: str = "", code: int = 0) -> None:
        super().__init__(what)
        self.what = what
        self.routine = routine
        self.code = code


class LogicError(Error):
    """The arguments were wrong, or the device lacks the feature."""


class MemoryError(Error, builtins.MemoryError):
    """Device memory ran out."""


class RuntimeError(Error, builtins.RuntimeError):
    """Anything else, such as a failed build or a command that ended in error."""


class CompilerWarning(UserWarning):
    """A build succeeded, and the compiler had something to say."""


class CommandQueueUsedAfterExit(UserWarning):
    """A queue was used after its `with` block."""


class RepeatedKernelRetrieval(UserWarning):
    """Never issued. Programs written for PyOpenCL name it in their warning filters."""


# Tracebacks and pickles name each class by its public path.
for _class in list(globals().values()):
    if isinstance(_class, type) and issubclass(_class, Exception):
        _class.__module__ = "clkeep"
