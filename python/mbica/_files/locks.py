"""Makes runs that write the same outputs take turns."""

import errno
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .._arrays.notes import ChannelWarning
from .tags import digest_of_text

_CANNOT_LOCK = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_PATIENCE_S = 0.5


@contextmanager
def taking_turns(lock: Path, what: str, while_waiting: Callable[[], None]) -> Iterator[None]:
    """Holds the file `lock` to write `what`. `while_waiting` may raise, to give up."""
    with ExitStack() as stack:
        try:
            stack.enter_context(_holding(lock, what, while_waiting))
        except OSError as error:
            if error.errno not in _CANNOT_LOCK:
                raise
            with suppress(OSError):
                lock.unlink()
            # Some network drives have no locks. This machine's runs can still agree elsewhere.
            place = digest_of_text(f"{Path.home()} {os.path.realpath(lock)}")
            local = Path(tempfile.gettempdir(), f"mbica-{place}.lock")
            stack.enter_context(_holding(local, what, while_waiting))
        yield


@contextmanager
def _holding(path: Path, what: str, while_waiting: Callable[[], None]) -> Iterator[None]:
    from filelock import FileLock, Timeout

    # A killed run would leave a soft lock behind, for the next to wait on.
    lock, told = FileLock(path, timeout=_PATIENCE_S, fallback_to_soft=False), False
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            if not told:
                message = f"waiting for another run that writes {what}"
                warnings.warn(message, ChannelWarning, stacklevel=1)
            told = True
            while_waiting()
    try:
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file
            path.unlink()
        lock.release()
