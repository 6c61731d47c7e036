"""Reading pickles of arrays without importing or calling anything that they name."""

import pickle
import pickletools
import re
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np

MAX_OPCODES = 2**21  # A list takes about 20 for each array.
_FORBIDDEN_OPCODE = re.compile("DICT|SET|ADDITEMS|EXT|PERSID|INST|OBJ")


class NotArrayError(Exception):
    """A complete file holds something other than a numeric array or a list of them."""


def load_pickle(content: bytes) -> np.ndarray | list[np.ndarray] | None:
    """Return a pickle's numeric array or list of arrays, or None if it is truncated or invalid.

    Raises
    ------
    NotArrayError
        If the pickle holds anything else.
    """
    try:
        # The unpickler allocates as much memory as an opcode requests, so they are checked first.
        for index, (opcode, argument, _) in enumerate(pickletools.genops(content)):
            is_memo_sparse = opcode.name.endswith("PUT") and int(argument or 0) > index
            if is_memo_sparse or index > MAX_OPCODES or _FORBIDDEN_OPCODE.search(opcode.name):
                raise NotArrayError
    except ValueError:
        return None
    try:
        loaded = _ArrayUnpickler(BytesIO(content), encoding="bytes").load()
        return [item.to_array() for item in loaded] if type(loaded) is list else loaded.to_array()
    except (
        pickle.UnpicklingError,
        ArithmeticError,
        AttributeError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise NotArrayError from error


def dump_pickle(array: np.ndarray) -> bytes:
    """Pickle a uint8 array so that NumPy 1, which lacks `numpy._core`, can load it too."""
    return pickle.dumps(_PortableArray(array), protocol=4)


class _PortableArray:
    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    def __reduce__(self) -> tuple:
        return np.ndarray, (self._array.shape, "u1", bytearray(self._array.tobytes()))


class _DtypeProxy:
    """Records the arguments and state of a pickled dtype."""

    def __init__(self, code: str | bytes, *_: object) -> None:
        self._code, self._byte_order = code, "|"

    def __setstate__(self, state: tuple) -> None:
        self._byte_order = state[1]

    def to_dtype(self) -> np.dtype:
        parts = self._byte_order, self._code  # Python 2 wrote these as bytes.
        name = "".join(part.decode() if isinstance(part, bytes) else part for part in parts)
        if not re.fullmatch(r"[<>|=][biuf][1248]", name):
            raise ValueError(name)
        return np.dtype(name)


class _ArrayProxy:
    """Records the arguments and state of a pickled array, in any of NumPy's forms."""

    def __init__(
        self,
        data: Any = None,
        dtype: Any = None,
        shape: Any = (),
        order: Any = "C",
        axis_order: Any = None,
    ) -> None:
        self._data, self._dtype, self._shape = data, dtype, shape
        self._order, self._axis_order = order, axis_order

    def __setstate__(self, state: tuple) -> None:
        _, self._shape, self._dtype, is_fortran, self._data = state
        self._order = "F" if is_fortran else "C"

    def to_array(self) -> np.ndarray:
        values = np.frombuffer(self._data, self._dtype.to_dtype())
        if not len(values):
            return values
        if self._axis_order is not None:  # Protocol 5 stores a transposed view in memory order.
            return values.reshape(self._shape).transpose(self._axis_order)
        return values.reshape(self._shape, order=self._order)


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Protocols below 3 store bytes as text. Repeated references to one text must not copy it.
        encode = self.__dict__.setdefault("encode", cache(str.encode))
        proxies = {
            "numpy.dtype": _DtypeProxy,
            "numpy.ndarray": lambda shape, code, data: _ArrayProxy(data, _DtypeProxy(code), shape),
            "numpy.core.multiarray._reconstruct": lambda *_: _ArrayProxy(),
            "numpy.core.numeric._frombuffer": _ArrayProxy,
            "_codecs.encode": lambda text, _: encode(str.__str__(text), "latin1"),
            "__builtin__.bytes": lambda: b"",
            "builtins.bytearray": lambda data=b"": data,
        }
        return proxies[f"{module}.{name}".replace("._core.", ".core.")]
