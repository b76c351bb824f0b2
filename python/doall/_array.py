"""Arrays that stay on a device."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from doall._native import Array


class DeviceArray:
    """An array on a device, from `to_device` or a call that was given one. It is freed with this object."""

    __slots__ = ("__weakref__", "_owner")

    def __init__(self, owner: Array) -> None:
        self._owner = owner

    @property
    def shape(self) -> tuple[int, ...]:
        return self._owner.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._owner.scalar_type)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def device(self) -> str:
        """The device's name."""
        return self._owner.context.identify()[0]

    def numpy(self) -> NDArray[Any]:
        """A copy of the elements, on the host."""
        array = np.empty(self.shape, self.dtype)
        self._owner.download(array)
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __copy__(self) -> DeviceArray:
        return self._owner.context.upload(self.numpy())

    def __deepcopy__(self, memo: object) -> DeviceArray:
        return self.__copy__()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<doall.DeviceArray {self.dtype}{list(self.shape)} on {self.device}>"
