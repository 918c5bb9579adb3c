"""The modules that `import tilelang` and its `import tvm` get.

A name is one of three things. What runs kernels is implemented here, in Python. What the compiler has is a term. What
neither has can be imported, so that a file's other kernels work, and is an error where it is used.
"""

import contextlib
import importlib.abc
import importlib.machinery
import importlib.metadata
import logging
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any

from . import autotune, cache, compiler, dtypes, kernel, language, prim_func, profiler, targets, terms, testing
from .dtypes import DType, is_dtype_name
from .errors import CompileError, MissingName
from .jit import Jit, jit
from .library import Parameter
from .program import PREFIX

VERSION = "0.1.16"  # Of the TileLang whose interface this is.

_ALIASES = {
    "tilelang.tvm": "tvm",
    "tvm.testing": "tilelang.testing",
    "tilelang.cuda.language": "tilelang.language",
    "tilelang.language.common": "tilelang.language",
}
# Their functions answer questions about the GPU or about numbers, so a factory needs the results at once.
_EAGER = ("tilelang.carver.", "tilelang.contrib.", "tilelang.utils.", "tilelang.backend.", "tilelang.language.fp8.",
          "tilelang.cuda.target.", "tilelang.rocm.target.", "tilelang.cuda.intrinsics.sparse_layout.")  # fmt: skip
_HOMES = {
    "tilelang.language.": "tilelang.language",
    **{f"tvm.{each}.": "tvm.tirx" for each in ("ir", "tir", "tirx")},
}
_OF_TVMS_IR = ("tvm.", "tilelang.ir.", "tilelang.transform.", "tilelang.language.eager.")
_TESTING = ("requires_", "main", "set_random_seed", "torch_", "without_", "process_", "regression", "default_")


def _switch_cache(is_enabled: bool) -> None:
    cache.is_enabled = is_enabled


class _Environment:
    """`tilelang.env`."""

    @property
    def TILELANG_CACHE_DIR(self) -> str:
        return str(cache.folder())

    def is_cache_enabled(self) -> bool:
        return cache.is_enabled

    def enable_cache(self) -> None:
        _switch_cache(True)

    def disable_cache(self) -> None:
        _switch_cache(False)


class _DTypeNames(dict[object, str]):
    def __missing__(self, dtype: object) -> str:
        return DType(dtype).spelling


def _members() -> dict[str, dict[str, object]]:
    """What is implemented in Python, by module."""
    environment = _Environment()
    caching = {name: getattr(environment, name) for name in ("enable_cache", "disable_cache", "is_cache_enabled")}
    caching["clear_cache"] = lambda: cache.trim(0)
    arithmetic = {"cdiv": language.cdiv, "next_power_of_2": language.next_power_of_2}
    compiling: dict[str, object] = {"jit": jit, "lazy_jit": jit, "JITKernel": kernel.Kernel, "JITImpl": Jit}
    compiling |= {"compile": kernel.compile, "par_compile": kernel.par_compile}
    supplies: dict[str, object] = {"torch_assert_close": testing.torch_assert_close}
    supplies |= {"TensorSupplyType": profiler.TensorSupplyType, "get_tensor_supply": profiler.get_tensor_supply}
    supplies |= {"map_torch_type": lambda name: DType(name).as_torch()}
    tuning = {name: getattr(autotune, name) for name in ("autotune", "AutoTuner", "AutotuneResult")}
    tuning |= {name: getattr(autotune, name) for name in ("set_autotune_inputs", "get_autotune_inputs")}
    timing = {"Profiler": profiler.Profiler, "do_bench": profiler.do_bench}
    errors = {"TVMError": CompileError, "InternalError": CompileError}
    simplifying = {name: getattr(prim_func, name) for name in ("simplify_prim_func", "apply_simplify")}
    contexts = {"PassContext": lambda *arguments, **options: contextlib.nullcontext()}
    lowering = {"lower": kernel.Lowered, "CompiledArtifact": kernel.Lowered, "KernelParam": Parameter}
    functions = {"PrimFunc": prim_func.PrimFunc}
    vars(jit).update(compiling)  # `tilelang.jit` is a module too.
    table: dict[str, Any] = {
        "tilelang": compiling | caching | arithmetic | {
            "__version__": VERSION, "autotune": autotune.autotune, "DataType": DType, "Profiler": profiler.Profiler,
            "TensorSupplyType": profiler.TensorSupplyType, "lower": kernel.Lowered, "env": environment,
            "set_log_level": logging.getLogger("tirc").setLevel,
        },
        "tilelang.language": language.NAMES | functions | {"prim_func": prim_func.prim_func},
        "tilelang.language.dtypes": {
            "dtype": DType, "get_tvm_dtype": DType, "_all_dtypes": dtypes.NAMES, "_TORCH_DTYPE_TO_STR": _DTypeNames(),
        },
        "tilelang.dtypes": {"dtype": DType},
        "tilelang.jit": compiling, "tilelang.jit.kernel": compiling,
        "tilelang.math": arithmetic,
        "tilelang.cache": caching,
        "tilelang.env": caching | {"env": environment},
        "tilelang.autotuner": tuning, "tilelang.autotuner.tuner": tuning, "tilelang.autotuner.capture": tuning,
        "tilelang.autotuner.param": tuning,
        "tilelang.profiler": timing | supplies,
        "tilelang.profiler.bench": timing | {"suppress_stdout_stderr": profiler.suppress_stdout_stderr},
        "tilelang.testing": {name: each for name, each in vars(testing).items() if name.startswith(_TESTING)},
        "tilelang.transform": simplifying | contexts, "tilelang.transform.simplify": simplifying,
        "tvm.transform": contexts, "tvm.ir.transform": contexts,
        "tilelang.engine": lowering, "tilelang.engine.lower": lowering, "tilelang.engine.param": lowering,
        "tilelang.utils": supplies, "tilelang.utils.tensor": supplies,
        "tilelang.backend": {}, "tvm.ir": {},
        "tvm": errors | {"DataType": DType},
        "tvm.error": errors,
        "tvm.target": {"Target": targets.Target},
        "tvm.tirx": functions, "tvm.tir": functions,
    }  # fmt: skip
    for module, members in table.items():
        for name, value in members.items():
            if callable(value):
                terms.compilers_names.setdefault(id(value), f"{module}.{name}")
    # The compiler has none of these, so a kernel that calls one asks this process.
    asked: dict[str, dict[str, object]] = {
        **{f"tilelang.{each}.target": targets.QUESTIONS for each in ("backend", "cuda", "metal", "rocm", "utils")},
        "tilelang.contrib.nvcc": targets.NVCC,
        "tilelang.utils.device": targets.DEVICE | {"get_current_device": profiler.current_device},
        "tilelang.utils.tensor": {"is_float8_dtype": lambda dtype: str(dtype).startswith("torch.float8_")},
        "tilelang.language.dtypes": {"resolve_torch_storage_dtype": lambda dtype: DType(DType(dtype).storage)},
    }
    return table | {module: table.get(module, {}) | members for module, members in asked.items()}


def _kind_of(path: str) -> str | None:
    """The type of the compiler's own value of that name."""
    return compiler.evaluate(terms.Name(path, path.startswith(_EAGER)))["type"]  # type: ignore[no-any-return]


def _home_of(module: str) -> types.ModuleType | None:
    """The module that shows the names which TileLang or TVM defines in this one."""
    homes = (home for inner, home in _HOMES.items() if f"{module}.".startswith(inner) and module != home)
    return next(map(importlib.import_module, homes), None)


def _has(module: types.ModuleType, name: str) -> bool:
    value = getattr(module, name, None)
    return value is not None and not (isinstance(value, _Module) and value._is_absent())


class _Module(types.ModuleType):
    """Also stands for a class or a function that tirc lacks, since `from a import b` ends by importing `a.b`."""

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if name.startswith("__") and name.endswith("__") or name.startswith(("_pytest", "pytest")):
            raise AttributeError(name)
        if self.__name__.endswith(("tilelang.language", ".dtypes")) and is_dtype_name(name):
            value: object = DType(name)
        elif path in _ALIASES or path in _finder.members:
            value = importlib.import_module(path)
        elif (kind := _kind_of(path)) == "module" and not name[0].isupper():
            value = importlib.import_module(path)
        elif kind is not None:
            value = terms.Name(path)
        elif (home := _home_of(self.__name__)) and _has(home, name):
            value = getattr(home, name)
        elif name[0] != "_" and (self._is_absent() or path.startswith("tvm.") and name[0].isupper()):
            value = importlib.import_module(path)
        else:
            raise AttributeError(f"tirc has no {path}")
        setattr(self, name, value)
        return value

    def _is_absent(self) -> bool:
        return self.__name__ not in _finder.members and _kind_of(self.__name__) is None

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `tilelang.jit` must not hide the decorator.
        if not (isinstance(value, _Module) and name in _finder.members.get(self.__name__, ())):
            super().__setattr__(name, value)

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        reason = ", since it builds no IR of TVM's" if self.__name__.startswith(_OF_TVMS_IR) else ""
        raise MissingName(f"tirc has no {self.__name__}{reason}")

    __iter__ = __call__

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, terms.Term) and bool(self())

    def __or__(self, other: object) -> "_Module":
        """In an annotation."""
        return self

    __ror__ = __or__

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (type("Absent", (), {"__new__": self}),)


class _Distribution(importlib.metadata.Distribution):
    """For programs that ask which TileLang is installed."""

    def read_text(self, filename: str) -> str | None:
        return f"Name: tilelang\nVersion: {VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return PREFIX / path


class _Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.members = _members()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> Any:
        package = name.partition(".")[0]
        # As with TileLang, its `tvm` comes with it, unless the program already has another.
        is_ours = package == "tilelang" or package == "tvm" and "tilelang" in sys.modules
        if is_ours and (name in ("tilelang", "tvm") or isinstance(sys.modules.get(package), _Module)):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def find_distributions(self, context: Any = None) -> Iterator[_Distribution]:
        if getattr(context, "name", None) == "tilelang":
            yield _Distribution()

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        name = module.__name__
        for alias, meaning in _ALIASES.items():
            if name == alias or name.startswith(alias + ".") and meaning == "tvm":
                sys.modules[name] = importlib.import_module(meaning + name.removeprefix(alias))
                return
        members = self.members.get(name, {})
        vars(module).update(members, __all__=[each for each in members if each[0] != "_"])
        if name == "tilelang":  # Programs print where it is, and look for its headers beside it.
            module.__file__ = __file__
        _kept.append(module)
        terms.compilers_names[id(module)] = name


_finder = _Finder()
_kept: list[types.ModuleType] = []  # So that their ids stay theirs.


def install() -> None:
    if _finder in sys.meta_path:
        return
    if "tilelang" in sys.modules:
        raise RuntimeError("tirc.install() must come before the first `import tilelang`")
    sys.meta_path.insert(0, _finder)
