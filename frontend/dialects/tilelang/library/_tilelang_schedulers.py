"""Classes whose methods emit code, and the tile schedulers of persistent kernels."""

import _tilelang_primitives as primitives
import tilelang.language as T
from _tilelang_elements import snapshot
from tilelang.carver.arch import driver

inline = T.macro


def meta_class(cls):
    """Makes a macro of each method that stores to an element."""
    for name, member in list(vars(cls).items()):
        if not name.startswith("__") and primitives.stores_to_element(member):
            setattr(cls, name, T.macro(member))
    return cls


def _variable(attribute):
    return property(lambda self: getattr(self, attribute)[0])


class BaseTileScheduler:
    m_idx = _variable("_m_idx")
    n_idx = _variable("_n_idx")
    linear_idx = _variable("_linear_idx")
    current_iter = _variable("_current_iter")

    def __init__(self, stateful=True, name=None):
        self._total_tiles = 0
        for attribute in ("_m_idx", "_n_idx", "_linear_idx", "_current_iter") if stateful else ():
            setattr(self, attribute, T.alloc_var(T.int32))

    def update_current_idx(self, linear_idx):
        raise NotImplementedError("a tile scheduler needs its own update_current_idx")

    def init(self, linear_init):
        self._go_to(linear_init, 0)

    def next_tile(self, step):
        self._go_to(self.linear_idx + step, self.current_iter + 1)

    def valid(self):
        return self.linear_idx < self._total_tiles

    def _go_to(self, tile, iteration):
        self._linear_idx[0] = tile
        self._current_iter[0] = iteration
        self.update_current_idx(snapshot(self.linear_idx))


class PersistentTileScheduler(BaseTileScheduler):
    """Goes through panels that are `swizzle_size` tiles wide, each along its whole length."""

    def __init__(
        self,
        num_m_tiles,
        num_n_tiles,
        num_workers=None,
        swizzle_size=1,
        column_major=True,
        cluster_size=1,
        stateful=True,
        name=None,
    ):
        super().__init__(stateful)
        self.num_workers = driver.get_num_sms() // cluster_size if num_workers is None else num_workers
        self.swizzle_size = swizzle_size
        self.cluster_size = cluster_size
        self._order = 1 if column_major else -1
        self._length, self._breadth = (T.ceildiv(num_m_tiles, cluster_size), num_n_tiles)[:: self._order]
        self._total_tiles = self._length * self._breadth

    def coord(self, tile_id):
        panel, within = divmod(tile_id, self._length * self.swizzle_size)
        start = panel * self.swizzle_size
        along, across = divmod(within, T.clamp(self._breadth - start, 1, self.swizzle_size))
        return (along, start + across)[:: self._order]

    def update_current_idx(self, linear_idx):
        self._m_idx[0], self._n_idx[0] = self.coord(linear_idx)

    def init(self, worker_id):
        super().init(worker_id)

    def next_tile(self):
        super().next_tile(self.num_workers)
