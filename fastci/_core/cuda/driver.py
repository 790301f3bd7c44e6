"""The one import of `numba.cuda`, and the few things that fastci asks of a GPU or of Numba's simulator."""

import ctypes
import functools
import math
import sys
import threading
import types
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import config

from fastci._core.checks import as_choice
from fastci._core.errors import DeviceError
from fastci._core.memory import physical_memory
from fastci._core.typing import Array

SHARED_BYTES = 48 << 10  # What every card gives a block. More needs a request that numba-cuda cannot make.
Launch = tuple[int, int, int]  # Blocks, threads a block, and bytes of shared memory.
_INSTALL = "install it with: pip install 'fastci[cuda]'"


def on_gpu(device: object) -> bool:
    """Return whether `device` is "cuda", and if so, raise unless there is one to use."""
    if wanted := as_choice(device, "device", ("cpu", "cuda")) == "cuda":
        backend()
    return wanted


class Gpu:
    """The current card. A view is the form in which its kernels take an array."""

    compiles = True
    _lock = threading.Lock()

    def __init__(self, module: Any) -> None:
        self.module = self.intrinsics = module

    def describe(self) -> str:
        card = self.module.get_current_device()
        name = card.name.decode() if isinstance(card.name, bytes) else card.name
        return f"{name}, compute capability {'.'.join(map(str, card.compute_capability))}"

    def free_bytes(self) -> int:
        context = self.module.current_context()
        if (pending := getattr(context.memory_manager, "deallocations", None)) is not None:
            pending.clear()  # Numba's own manager frees in batches.
        return int(context.get_memory_info().free)

    def allocate(self, size: int) -> tuple[int, object]:
        """Return the address of new memory, and what keeps it alive."""
        memory = self.module.device_array(size, np.uint8)
        return memory.__cuda_array_interface__["data"][0], memory

    def view(self, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        interface = {"data": (address, False), "shape": shape, "typestr": dtype, "version": 3}
        return self.module.from_cuda_array_interface(interface, sync=False)

    def upload(self, view: Any, source: Array) -> None:
        view.copy_to_device(source)

    def download(self, view: Any, target: Array) -> None:
        view.copy_to_host(target)

    def clear(self, view: Any) -> None:
        self.module.cudadrv.driver.device_memset(view, 0, view.size)

    def wait(self) -> None:
        """Return once all streams are idle, those of other libraries too."""
        self.module.synchronize()

    def device_function(self, function: Callable[..., Any]) -> Any:
        return self.module.jit(function, device=True, forceinline=True)

    def kernel(self, original: Any, translate: Callable[..., Any], max_threads: int) -> Any:
        return self.module.jit(translate(original, self), launch_bounds=max_threads)

    def launch(self, kernel: Any, shape: Launch, arguments: tuple[Any, ...]) -> None:
        blocks, threads, shared_bytes = shape
        with self._lock, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Grid size")  # Small jobs leave the card half idle.
            configured = kernel[blocks, threads, 0, shared_bytes]
        configured(*arguments)
        self.wait()


cuda: Any = None  # While a simulated kernel runs, the simulator swaps this for its own object.


class _SimulatedIntrinsics:
    """The simulator's own, but for shared arrays: it can give two threads that ask at once one each."""

    def __init__(self) -> None:
        self.shared = types.SimpleNamespace(array=self._shared_array)
        self.arrays: dict[object, Array] = {}

    def _shared_array(self, shape: Any, dtype: Any) -> Array:
        if shape == 0:
            return cuda.shared.array(0, np.dtype(dtype))
        caller = sys._getframe(1)
        return self.arrays.setdefault((caller.f_code, caller.f_lasti), np.empty(shape, dtype))

    def __getattr__(self, name: str) -> Any:
        return getattr(cuda, name)


class Simulator(Gpu):
    """Numba's simulator: kernels run as Python, a thread for each of the card's, on the host's memory."""

    compiles = False

    def __init__(self, module: Any) -> None:
        global cuda
        from numba import cuda

        self.module, self.intrinsics = module, _SimulatedIntrinsics()
        self.total_bytes, self._used = physical_memory() // 4, 0

    def describe(self) -> str:
        return "Numba's simulator"

    def free_bytes(self) -> int:
        return self.total_bytes - self._used

    def allocate(self, size: int) -> tuple[int, object]:
        if size > self.free_bytes():
            raise MemoryError
        memory = np.full(size, 0xFF, np.uint8)  # NaN or -1, where a card would hold leftovers.
        self._count(size)
        weakref.finalize(memory, self._count, -size)
        return memory.ctypes.data, memory

    def _count(self, size: int) -> None:
        self._used += size

    def view(self, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        memory: Any = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
        return np.recarray(shape, dtype, memory) if dtype.names else np.ndarray(shape, dtype, memory)

    def upload(self, view: Any, source: Array) -> None:
        view[...] = source

    def download(self, view: Any, target: Array) -> None:
        target[...] = view

    def clear(self, view: Any) -> None:
        view[...] = 0

    def device_function(self, function: Callable[..., Any]) -> Any:
        return function

    def kernel(self, original: Any, translate: Callable[..., Any], max_threads: int) -> Any:
        return translate(original, self)

    def launch(self, kernel: Any, shape: Launch, arguments: tuple[Any, ...]) -> None:
        def run_thread() -> None:
            with np.errstate(all="ignore"):  # Compiled code wraps around, and divides by zero, in silence.
                kernel(*arguments)

        with self._lock:
            self.intrinsics.arrays.clear()
            self.module.jit(run_thread)[shape[0], shape[1], 0, shape[2]]()


def _check_numpy() -> None:
    if not hasattr(np, "row_stack"):  # numba-cuda uses it, and NumPy 2.5 removed it.
        raise DeviceError(
            f"numba-cuda fails under NumPy {np.__version__}; run: pip install 'fastci[cuda]' 'numpy<2.5'"
        )


@functools.cache
def backend() -> Gpu:
    """Return the GPU, or the simulator where `NUMBA_ENABLE_CUDASIM` asks for it; or say what is missing."""
    try:
        from numba import cuda as module
    except (ImportError, AttributeError) as error:
        _check_numpy()
        raise DeviceError(
            f"device='cuda' needs numba-cuda, which failed to load ({error}); {_INSTALL}"
        ) from error
    if config.ENABLE_CUDASIM:
        return Simulator(module)
    if getattr(module, "implementation", None) != "NVIDIA":
        raise DeviceError(f"device='cuda' needs numba-cuda; {_INSTALL}")
    _check_numpy()
    try:
        module.current_context()
    except Exception as error:  # Its kind depends on which of the driver's libraries is missing.
        reason = " ".join(str(error).split())
        raise DeviceError(
            f"device='cuda' found no GPU; check nvidia-smi, or pass device='cpu'. CUDA said: {reason}"
        ) from error
    return Gpu(module)
