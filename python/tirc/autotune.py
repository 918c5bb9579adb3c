"""`tilelang.autotune`: compiles each configuration, times it on the GPU, and keeps the fastest."""

import contextlib
import contextvars
import dataclasses
import functools
import importlib.util
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import cache, compiler, session, tensors, torch_compile
from .errors import Error
from .jit import Bound, Eager, Factory, Jit, jit
from .kernel import Kernel, in_parallel
from .memo import Memo
from .prim_func import PrimFunc, compiled_next
from .profiler import TensorSupplyType, do_bench

_given_inputs: contextvars.ContextVar[list[Any] | None] = contextvars.ContextVar("inputs", default=None)
get_autotune_inputs = _given_inputs.get


@contextlib.contextmanager
def set_autotune_inputs(*inputs: Any) -> Iterator[None]:
    token = _given_inputs.set(list(inputs[0] if len(inputs) == 1 and isinstance(inputs[0], (list, tuple)) else inputs))
    try:
        yield
    finally:
        _given_inputs.reset(token)


@dataclasses.dataclass
class Trial:
    """How a candidate is checked and timed."""

    warmup: int = 25
    rep: int = 100
    supply_type: TensorSupplyType = TensorSupplyType.Auto
    ref_prog: Callable[..., Any] | None = None
    supply_prog: Callable[..., Any] | None = None
    rtol: float = 1e-2
    atol: float = 1e-2
    max_mismatched_ratio: float = 0.01
    skip_check: bool = False
    manual_check_prog: Callable[..., Any] | None = None

    def updated(self, **options: Any) -> "Trial":
        return dataclasses.replace(self, **{name: options[name] for name in options if name in vars(self)})

    def inputs(self, kernel: Kernel, operands: dict[str, Any]) -> list[Any]:
        """The caller's own tensors are copied, since a kernel may write them."""
        given = get_autotune_inputs()
        if given is None and self.supply_prog is not None:
            return list(self.supply_prog(kernel.inputs))
        if given is None and all(each.name in operands for each in kernel.inputs):
            given = [operands[each.name] for each in kernel.inputs]
        if given is None:
            return kernel.get_profiler(self.supply_type)._get_inputs()
        pairs = zip(kernel.inputs, given, strict=True)
        return [_copy(value) if each.is_written and tensors.is_tensor(value) else value for each, value in pairs]

    def time(self, kernel: Kernel, inputs: list[Any]) -> float:
        profiler = kernel.get_profiler(self.supply_type)
        if self.ref_prog is not None and not self.skip_check:
            if self.manual_check_prog is not None:
                profiler.manual_assert_close(self.ref_prog, inputs, self.manual_check_prog)
            else:
                profiler.assert_allclose(self.ref_prog, inputs, self.atol, self.rtol, self.max_mismatched_ratio)
        return float(profiler.do_bench(n_warmup=self.warmup, n_repeat=self.rep, input_tensors=inputs))


def _copy(tensor: Any) -> Any:
    if not hasattr(tensor, "new_empty_strided"):
        return tensor.copy()
    return tensor.new_empty_strided(tensor.shape, tensor.stride()).copy_(tensor)


def _signature(value: Any) -> object:
    if tensors.is_tensor(value):
        value = tensors.with_shape(value)
        return tuple(value.shape), tensors.strides_of(value), str(value.dtype), value.__dlpack_device__()[0]
    if isinstance(value, (list, tuple)):
        return tuple(map(_signature, value))
    if isinstance(value, dict):
        return _signature(list(value.items()))
    return type(value), value  # 1, 1.0 and True are equal, and may give different kernels.


def _settings(values: Iterable[Any]) -> tuple[Any, ...]:
    """The arguments of which `_signature` holds only the identity."""
    found: list[Any] = []
    for value in values:
        if isinstance(value, (list, tuple, dict)):
            found += _settings(value.values() if isinstance(value, dict) else value)
        elif not tensors.is_tensor(value):
            found.append(value)
    return tuple(found)


def _can_time(operands: dict[str, Any]) -> bool:
    given = [each for each in (*operands.values(), *(get_autotune_inputs() or ())) if tensors.is_tensor(each)]
    is_on_host = any(each.__dlpack_device__()[0] == 1 for each in given)
    return bool(compiler.gpus()) and not is_on_host and importlib.util.find_spec("torch") is not None


@dataclasses.dataclass
class _Candidate:
    config: dict[str, Any]
    func: PrimFunc
    compile: Callable[[], Kernel]


def _choose(candidates: list[_Candidate], trial: Trial, operands: dict[str, Any], failures: list[Any]) -> Kernel:
    """Without a GPU, that is the first that compiles; under --load, the choice is among the library's."""
    if not _can_time(operands):
        for candidate in candidates:
            try:
                return _crowned(candidate.compile(), candidate.config, 0.0, None)
            except Error as error:
                failures.append(error)
        raise _no_winner(failures)

    shapes = _signature(
        [each for each in (*operands.values(), *(get_autotune_inputs() or ())) if tensors.is_tensor(each)]
    )
    keys = [(compiler.cache_path(each.func.request, "candidate").name, repr(each.config)) for each in candidates]
    path = cache.path_of("tuning", keys, shapes, compiler.gpus(), trial.ref_prog is None or trial.skip_check)
    if not session.is_loading() and (stored := cache.read(path)):
        index, latency, reference = json.loads(stored)
        return _crowned(candidates[index].compile(), candidates[index].config, latency, reference)

    results = in_parallel(lambda each: each.compile(), candidates)
    failures += [each for each in results if not isinstance(each, Kernel)]
    kernels = {index: each for index, each in enumerate(results) if isinstance(each, Kernel)}
    if session.is_loading() and len(kernels) == 1:
        index, kernel = kernels.popitem()
        return _crowned(kernel, candidates[index].config, 0.0, None)
    times, inputs = {}, []
    for index, kernel in kernels.items():
        inputs = trial.inputs(kernel, operands)
        try:
            times[index] = trial.time(kernel, inputs)
        except (Error, AssertionError) as error:
            compiler.log.warning("the configuration %s failed: %s", candidates[index].config, error)
            failures.append(error)
    if not times:
        raise _no_winner(failures)
    best = min(times, key=times.__getitem__)
    reference = do_bench(functools.partial(trial.ref_prog, *inputs)) if trial.ref_prog else None
    if not session.is_loading():
        cache.write(path, json.dumps([best, times[best], reference]).encode())
    return _crowned(kernels[best], candidates[best].config, times[best], reference)


def _no_winner(failures: list[Any]) -> Exception:
    if failures and isinstance(failures[0], Error):
        return type(failures[0])(f"no configuration works; of the first:\n{failures[0]}")
    return Error(f"no configuration works; of the first: {failures[0]!r}" if failures else "there is no configuration")


def _crowned(kernel: Kernel, config: Any, latency: Any, reference: Any) -> Kernel:
    session.note(kernel.request)
    return kernel.update_tuner_result(latency, config, reference)


def _candidate(function: Jit, config: dict[str, Any], arguments: tuple[Any, ...], keywords: Any) -> _Candidate:
    """The configuration's values win over the caller's."""
    settings = {name: value for name, value in config.items() if name != "pass_configs"}
    names = list(function.signature.parameters)[: len(arguments)]
    arguments = (*map(settings.pop, names, arguments), *arguments[len(names) :])
    with compiled_next():
        func = function.get_tir(*arguments, **keywords | settings)
    options = dict(function.pass_configs or {}) | (config.get("pass_configs") or {})
    build = functools.partial(function.make_kernel, func, pass_configs=options, is_noted=False)
    return _Candidate(dict(config), func, build)


def _tune(
    function: Jit, configs: Any, trial: Trial, arguments: tuple[Any, ...], keywords: Any, ignored: Any = ()
) -> Kernel:
    configs = list(configs(*arguments, **keywords) if callable(configs) else configs)
    given = dict(zip(function.signature.parameters, arguments, strict=False)) | keywords
    if configs and (given.keys() - set(ignored)) & configs[0].keys():
        return function.compile(*arguments, **keywords)  # The caller has chosen.
    candidates, failures = [], []
    for config in configs:
        try:
            candidates.append(_candidate(function, config, arguments, keywords))
        except Exception as error:  # Factories reject configurations by asserting.
            failures.append(error)
    operands = {name: given[name] for name in function.operands if name in given} if isinstance(function, Eager) else {}
    return _choose(candidates, trial, operands, failures)


class Tuned:
    __test__ = False  # As of a Jit.

    def __init__(self, function: Jit, configs: Any, trial: Trial, ignored: Any) -> None:
        functools.update_wrapper(self, function.func)
        self.jit_impl, self.configs, self._trial, self._ignored = function, configs, trial, ignored or ()
        self._kernels = Memo(function.func, configs)
        self._winners = Memo(function.func, configs)  # By the arguments that are not ignored.
        self._is_eager = isinstance(function, Eager)
        self.handle = torch_compile.register(self)

    def __get__(self, instance: object, owner: object = None) -> Any:
        return Bound(self, instance) if isinstance(self.jit_impl.__get__(instance), Bound) else self

    def __reduce__(self) -> str:
        return self.jit_impl.__reduce__()

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("jit_impl"), name)

    def compile(self, *arguments: Any, **keywords: Any) -> Kernel:
        def make() -> Kernel:
            def tune() -> Kernel:
                return _tune(self.jit_impl, self.configs, self._trial, arguments, keywords, self._ignored)

            if not self._ignored:
                return tune()
            given = dict(zip(self.jit_impl.signature.parameters, arguments, strict=False)) | keywords
            kept = {name: value for name, value in given.items() if name not in self._ignored}
            winner = self._winners.get(_signature(kept), _settings(kept.values()), tune)
            kernel = _candidate(self.jit_impl, winner.config or {}, arguments, keywords).compile()
            return _crowned(kernel, winner.config, winner.latency, winner.ref_latency)

        settings = _settings((*arguments, *keywords.values()))
        return self._kernels.get(_signature((arguments, keywords)), settings, make)  # type: ignore[no-any-return]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        torch = sys.modules.get("torch")
        is_traced = torch is not None and torch.compiler.is_dynamo_compiling()
        if not self._is_eager:
            if is_traced:
                return torch_compile.call_factory(self.handle, arguments, keywords)
            return self.compile(*arguments, **keywords)
        function = self.jit_impl
        assert isinstance(function, Eager)
        operands = function.split(*arguments, **keywords)[1]
        if is_traced:
            return torch_compile.call_tuned(self.handle, arguments, keywords, operands)
        kernel = self.compile(*arguments, **keywords)
        return kernel(*[operands[index] for index in function.positions(kernel)])


def autotune(func: Any = None, *, configs: Any, do_not_specialize: Any = None, **options: Any) -> Any:
    if func is None:
        return functools.partial(autotune, configs=configs, do_not_specialize=do_not_specialize, **options)
    return Tuned(func if isinstance(func, Jit) else jit(func), configs, Trial().updated(**options), do_not_specialize)


@dataclasses.dataclass
class AutotuneResult:
    kernel: Kernel

    def __getattr__(self, name: str) -> Any:
        return getattr(self.kernel, {"libcode": "kernel_source", "func": "prim_func"}.get(name, name))


class AutoTuner:
    def __init__(self, fn: Callable[..., Any], configs: Any) -> None:
        self.fn, self.configs = fn, configs
        self._options: dict[str, Any] = {}
        self._trial = Trial()

    @classmethod
    def from_kernel(cls, kernel: Callable[..., Any], configs: Any) -> "AutoTuner":
        return cls(kernel, configs)

    def set_compile_args(self, out_idx: Any = None, **options: Any) -> "AutoTuner":
        self._options = {"out_idx": out_idx, **options}
        return self

    def set_profile_args(self, **options: Any) -> "AutoTuner":
        self._trial = self._trial.updated(**options)
        return self

    def run(self, warmup: int = 25, rep: int = 100, *others: object, **ignored: object) -> AutotuneResult:
        function = self.fn if isinstance(self.fn, Jit) else Factory(self.fn, **self._options)
        taken = inspect.signature(self.fn).parameters
        is_open = any(each.kind == each.VAR_KEYWORD for each in taken.values())
        if unused := [name for each in self.configs for name in each if name not in (*taken, "pass_configs")]:
            if not is_open:
                raise ValueError(f"the configurations name `{unused[0]}`, which the kernel does not take")
        return AutotuneResult(_tune(function, self.configs, self._trial.updated(warmup=warmup, rep=rep), (), {}))

    __call__ = run
