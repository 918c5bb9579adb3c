"""What tirc raises."""

import builtins
import functools
import re
from collections.abc import Mapping


class Error(RuntimeError):
    """The base of tirc's exceptions."""


class CompileError(Error):
    """The compiler refused a kernel. The text is the compiler's, with the line and its caret."""

    #: Whether the kernel's own Python raised an exception that no shortcoming of tirc's explains.
    is_programs_fault = False

    @staticmethod
    def of_text(text: str, programs_own: Mapping[str, type] | None = None) -> "CompileError":
        """Where the kernel's own Python raised, say, a ValueError, the result is that too."""
        name = match[1] if (match := re.search(r"error: (\w*)", text)) else ""
        raised = (programs_own or {}).get(name) or getattr(builtins, name, None)
        is_exception = isinstance(raised, type) and issubclass(raised, Exception)
        return (_also(raised) if is_exception else CompileError)(text)

    def __reduce__(self) -> tuple[object, ...]:
        return CompileError.of_text, (str(self),)


@functools.cache
def _also(raised: type) -> type[CompileError]:
    is_fault = not issubclass(raised, (AttributeError, ImportError, NameError, NotImplementedError, RecursionError))
    is_left_out = issubclass(CompileError, raised) or issubclass(raised, (OSError, SyntaxError, UnicodeError))
    members = {"__module__": __name__, "__init__": Error.__init__, "__str__": Error.__str__}
    bases = (CompileError,) if is_left_out else (CompileError, raised)
    return type("CompileError", bases, members | {"is_programs_fault": is_fault})


class MissingName(CompileError, ImportError):
    """The program used a part of TileLang that tirc lacks. Importing it was allowed, for the file's other kernels."""


class MissingAttribute(Error, AttributeError):
    """The program asked a kernel for a part of TVM's IR."""

    def __str__(self) -> str:
        return f"tirc has no {self.args[0]}, since it builds no IR of TVM's; get_host_source() gives its own"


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


class ArgumentTypeError(ArgumentError, TypeError):
    """An argument is not the kind of thing that the kernel takes: a list for a tensor, or a float for an integer."""
