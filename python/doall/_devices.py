"""The devices, each of which has one context for the whole process."""

import os
import re
import threading
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from doall import _native
from doall._arguments import for_device
from doall._array import DeviceArray
from doall._errors import DeviceError

Selector = str | int | None


class Device(NamedTuple):
    """An OpenCL device. Its place in `devices()` selects it."""

    name: str
    platform: str
    kind: str
    is_default: bool


class Contexts:
    """The contexts that are open, under every selector that has led to them."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.opened: dict[str, _native.Context] = {}
        self.driver_process: int | None = None

    def start_drivers(self) -> None:
        if self.driver_process is None:
            _native.prepare_process()
            self.driver_process = os.getpid()
        if self.driver_process != os.getpid():
            raise DeviceError(
                "error: OpenCL was started before this process was forked, and cannot run here\n"
                'help: use multiprocessing.get_context("spawn"), or fork before the first call'
            )

    def open(self, selector: str) -> _native.Context:
        if selector == "interp":
            return _native.Context(selector)
        self.start_drivers()
        context = _native.Context(selector)
        if re.fullmatch(r"\d+(,\d+)+", selector):
            return context
        if selector.isdecimal() and len(selector) <= 2:
            index = int(selector)
        else:
            # Of several devices that are alike, a name selects the first.
            index = [device[:2] for device in _native.devices()].index(context.identify())
        return self.opened.setdefault(str(index), context)

    def find(self, device: Selector) -> _native.Context:
        selector = os.environ.get("DOALL_DEVICE", "") if device is None else str(device)
        with self.lock:
            if selector not in self.opened:
                self.opened[selector] = self.open(selector)
            return self.opened[selector]

    def note_fork(self) -> None:
        self.lock = threading.RLock()
        _native.set_main_thread(threading.get_ident())
        for context in self.opened.values():
            context.note_fork()


contexts = Contexts()
_native.set_main_thread(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=contexts.note_fork)


def devices() -> list[Device]:
    """Every OpenCL device, as `doall devices` lists them."""
    with contexts.lock:
        contexts.start_drivers()
    return [Device(*facts) for facts in _native.devices()]


def to_device(array: Any, dtype: DTypeLike | None = None, *, device: Selector = None) -> DeviceArray:
    """Copy an array to a device, where it stays between calls. `dtype` converts it as a call would."""
    context = contexts.find(device)
    return context.upload(for_device(array, dtype))


def release_memory() -> None:
    """Give back to the system the memory of freed arrays, which is otherwise kept for later ones."""
    for context in set(contexts.opened.values()):
        context.trim()
