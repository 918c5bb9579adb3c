"""What tirc raises."""

import builtins
import functools
import re


class Error(RuntimeError):
    """The base of tirc's exceptions."""


class CompileError(Error):
    """The compiler refused a kernel. The text is the compiler's, with the line and its caret."""

    @staticmethod
    def of_text(text: str) -> "CompileError":
        """Where the kernel's own Python raised, say, a ValueError, the result is that too."""
        match = re.search(r"error: (\w+Error)\b", text)
        return (_also(match[1]) if match else CompileError)(text)

    def __reduce__(self) -> tuple[object, ...]:
        return CompileError.of_text, (str(self),)


@functools.cache
def _also(name: str) -> type[CompileError]:
    raised = getattr(builtins, name, RuntimeError)
    if issubclass(CompileError, raised) or issubclass(raised, (OSError, SyntaxError, UnicodeError)):
        return CompileError
    return type("CompileError", (CompileError, raised), {"__module__": __name__, "__str__": Error.__str__})


class MissingName(CompileError, ImportError):
    """The program used a part of TileLang that tirc lacks. Importing it was allowed, for the file's other kernels."""


class MissingKernel(Error):
    """The program asked for a kernel that no loaded library holds."""


class LaunchError(Error):
    """A call failed: the GPU refused it, or the simulator found a fault."""

    @staticmethod
    def of_status(status: int, message: bytes) -> "LaunchError":
        invalid_argument = 1
        return (ArgumentError if status == invalid_argument else LaunchError)(message.decode(errors="replace"))


class ArgumentError(LaunchError, ValueError):
    """An argument's shape, strides, type or device is not what the kernel takes."""
