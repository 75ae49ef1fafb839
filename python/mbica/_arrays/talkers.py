"""A recording's people, kept for a later part of the same meeting."""

import os
import secrets
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .notes import Refusal

_LARGEST_BYTES = 1 << 23  # eight talkers at eight microphones take 2 MB


@dataclass(frozen=True, eq=False, repr=False)
class Talkers:
    """Where each one was and how they sounded, to one rig. It holds no audio."""

    version: int
    count: int
    levels: list[float]
    listened: list[int]
    sightings: NDArray[np.float32]

    def __len__(self) -> int:
        return self.count

    def __repr__(self) -> str:
        return f"<mbica.Talkers: {self.count}, on {len(self.levels)} channels>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a NumPy .npz file under just that name. An old one is replaced all at once."""
        target = Path(path).resolve()
        draft = target.with_name(f".mbica-{secrets.token_hex(4)}.partial")
        try:
            with draft.open("xb") as file:
                np.savez_compressed(file, **asdict(self))
                file.flush()
                os.fsync(file)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Talkers":
        """Raises ValueError if the file is damaged, or is not from `save`."""
        with Path(path).open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    if sum(part.file_size for part in archive.infolist()) > _LARGEST_BYTES:
                        raise ValueError
                file.seek(0)
                with np.load(file, allow_pickle=False) as stored:
                    talkers = cls(
                        int(stored["version"]),
                        int(stored["count"]),
                        stored["levels"].astype(float).tolist(),
                        stored["listened"].astype(int).tolist(),
                        stored["sightings"].astype(np.float32),
                    )
                options = _core.Options()
                options.talkers = talkers._to_core()
                options.check()
            except Refusal as refusal:
                raise ValueError(f"{path}: {refusal}") from None
            except _DAMAGE:
                raise ValueError(f"{path} is damaged, or is not a file of talkers") from None
        return talkers

    @classmethod
    def _from_core(cls, core: _core.Talkers) -> "Talkers":
        return cls(core.version, core.count, core.levels, core.listened, core.sightings)

    def _to_core(self) -> _core.Talkers:
        return _core.Talkers(self.version, self.count, self.levels, self.listened, self.sightings)


# What zipfile and NumPy raise for one flipped bit or another.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    EOFError,
    OSError,
    RuntimeError,
    MemoryError,
)
