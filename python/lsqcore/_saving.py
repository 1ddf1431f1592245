"""Results in files: a NumPy archive of the arrays, and a JSON manifest that says what they are."""

import io
import json
import os
import shutil
import zlib
from typing import IO, Any, TypeAlias

import numpy as np

from . import _lsqcore
from ._arrays import RealArray
from ._nonlinear_fit import CurveFit
from ._saved_state import RESULTS, Decoder, Encoder

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
FORMAT = 1
_MANIFEST = "lsqcore"


def _digest(tree: Any, arrays: list[RealArray]) -> str:
    """The archive checks its own bytes. This also notices an entry that was replaced."""

    check = zlib.crc32(json.dumps([tree, [(a.dtype.str, a.shape) for a in arrays]]).encode())
    for array in arrays:
        check = zlib.crc32(array.tobytes("A"), check)
    return f"{check:08x}"


def _write_atomically(path: str, entries: dict[str, Any]) -> None:

    draft = os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if os.path.isfile(path):
                shutil.copymode(path, draft)
            np.savez(file, **entries)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def save(fit: Any, path: File) -> None:
    """Write a result or an `Accumulator`, whole, as a ``.npz`` archive without pickle.

    Parameters
    ----------
    fit
        Any result but that of `curve_fit`, which holds your function.
    path : path or binary file
        Used as it is, with no suffix added. A file at that path is replaced in one step, so a
        failure leaves it as it was.

    Examples
    --------
    >>> import io
    >>> save(ols([1, 2, 3], [3, 5, 7]), file := io.BytesIO())
    >>> load(io.BytesIO(file.getvalue())).equation()
    y = 1 + 2*x
    """

    if isinstance(fit, CurveFit):
        raise TypeError(
            "a CurveFit holds your function, so it cannot be saved; keep its params, or pickle it"
        )
    if not isinstance(fit, RESULTS):
        raise TypeError(f"fit must be a result of lsqcore, got {type(fit).__name__}")
    encoder = Encoder()
    tree, arrays = encoder.encode(fit), encoder.arrays
    manifest = {
        "format": FORMAT,
        "written_by": _lsqcore.__version__,
        "arrays": len(arrays),
        "digest": _digest(tree, arrays),
        "result": tree,
    }
    entries: dict[str, Any] = {f"a{number}": array for number, array in enumerate(arrays)}
    entries[_MANIFEST] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    if not isinstance(path, str | os.PathLike):
        # An archive is written with seeks, which appending, compressed and piped files cannot do.
        np.savez(whole := io.BytesIO(), **entries)
        path.write(whole.getbuffer())
    elif os.path.exists(path) and not os.path.isfile(path):  # A pipe or device must stay one.
        with open(path, "wb") as file:
            save(fit, file)
    else:
        _write_atomically(os.path.realpath(path), entries)


def load(path: File) -> Any:
    """Read what `save` wrote, in this or any earlier release. No code in the file is run.

    Raises
    ------
    ValueError
        If the file is damaged, is not from `save`, or has a newer format.
    """

    if isinstance(path, str | os.PathLike):
        with open(path, "rb") as file:
            return load(file)
    if not hasattr(path, "read"):
        raise TypeError(f"path must be a path or a binary file, got {type(path).__name__}")
    name = getattr(path, "name", "the file")
    whole = io.BytesIO(path.read())
    try:
        with np.lib.npyio.NpzFile(whole, allow_pickle=False) as archive:
            manifest = json.loads(archive[_MANIFEST].tobytes())
            if manifest["format"] == FORMAT:
                arrays = [archive[f"a{number}"] for number in range(manifest["arrays"])]
                if _digest(manifest["result"], arrays) != manifest["digest"]:
                    raise ValueError("its contents have been changed")
                return Decoder(arrays).decode(manifest["result"])
            if not manifest["format"] > FORMAT:
                raise ValueError(f"there is no format {manifest['format']}")
    except Exception as error:  # Damage can make the readers of ZIP, NPY and JSON raise anything.
        if isinstance(error, MemoryError):
            raise
        raise ValueError(
            f"{name} is damaged, or was not written by lsqcore.save: {error}"
        ) from error
    raise ValueError(
        f"{name} has format {manifest['format']}, from a newer lsqcore; this one reads up to "
        f"format {FORMAT}, so upgrade to load it"
    )
