"""How the package tvm_tirx describes a launch."""

from types import SimpleNamespace as _Names

from _tvmscript_primitives import refuse as _refuse

# These change no result. A kernel that does not ask to start early is simply launched in order.
_HINTS = (
    "access_policy_window cluster_scheduling_policy cooperative mem_sync_domain mem_sync_domain_map "
    "nvlink_util_centric_scheduling portable_cluster_size_mode preferred_cluster preferred_shared_memory_carveout "
    "priority programmatic_stream_serialization shared_memory_mode"
).split()
_REFUSED = {
    "cluster": "for clusters, write the kernel in TileLang",
    "stream": "the compiled function takes the stream as its last argument",
    "programmatic_event": "record an event after the call",
    "launch_completion_event": "record an event after the call",
}
# Each of these only permits faster code, or asks for information.
_HARMLESS_FLAGS = ("use_fast_math", "O", "lineinfo", "generate-line-info", "std", "expt-", "w")


def _extents(value):
    extents = list(value) if isinstance(value, (tuple, list)) else [value]
    if not 1 <= len(extents) <= 3:
        _refuse(f"a grid or a block has one to three extents, not {len(extents)}")
    return extents


def _is_one(extent):
    return isinstance(extent, int) and extent == 1


class LaunchConfig:
    def __init__(self, *, grid, block, dynamic_smem_bytes=None, **more):
        self.grid, self.block, self.dynamic_smem_bytes, self._more = (
            _extents(grid),
            _extents(block),
            dynamic_smem_bytes,
            more,
        )
        for name, value in more.items():
            if name not in _HINTS and name not in _REFUSED:
                _refuse(f"a LaunchConfig has no `{name}`")
            is_default = value is None or (name == "cluster" and all(_is_one(each) for each in _extents(value)))
            if name in _REFUSED and not is_default:
                _refuse(f"a LaunchConfig's `{name}` is not supported; {_REFUSED[name]}")

    def replace(self, **updates):
        own = {"grid": self.grid, "block": self.block, "dynamic_smem_bytes": self.dynamic_smem_bytes}
        return LaunchConfig(**(own | self._more | updates))


def KernelAttributes(
    *, min_blocks_per_sm=None, max_blocks_per_cluster=None, max_registers_per_thread=None, required_block_size=False
):
    """They only bound the registers, which tirc and ptxas choose."""
    return _Names()


AccessPolicyWindow = MemSyncDomainMap = ProgrammaticEvent = LaunchCompletionEvent = _Names
BackendConfig = dict


def _as_printed(values, fields):
    """The printer gives one operand for each name, such as "grid.x"."""
    settings = {}
    for field, value in zip(fields, values, strict=True):
        name, _, part = field.partition(".")
        settings[name] = [*settings.get(name, []), value] if part else value
    return LaunchConfig(**settings)


def _check_flags(config):
    """`config` is a dict of lists of flags, or as printed, its JSON."""
    words = (config if isinstance(config, str) else repr(config)).replace('"', "'").split("'")
    is_for_compiler = False
    for word in words[1::2]:
        if not word.startswith("-"):
            is_for_compiler = word in ("nvcc", "nvrtc") or (is_for_compiler and word != "ptxas")
        elif is_for_compiler and not word.lstrip("-").startswith(_HARMLESS_FLAGS):
            _refuse(f"the flag `{word}` of backend_config is not supported; leave it out")


def read_launch(values, launch, backend_config, attrs):
    """None if the kernel's body is to say."""
    attrs = attrs or {}
    _check_flags(backend_config or attrs.get("backend_config", ""))
    if values:
        launch = _as_printed(values, attrs.get("cuda.launch_fields", ()))
    if launch is None:
        return None
    if not isinstance(launch, LaunchConfig):
        _refuse("`launch` must be a T.cuda.LaunchConfig")
    axes = [
        (f"{kind}.{axis}", extent)
        for kind, extents in (("blockIdx", launch.grid), ("threadIdx", launch.block))
        for axis, extent in zip("xyz", extents, strict=False)
        if axis == "x" or not _is_one(extent)
    ]
    return _Names(axes=axes, shared_bytes=launch.dynamic_smem_bytes)
