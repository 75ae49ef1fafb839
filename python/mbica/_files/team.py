"""The file of talkers that one part of a meeting hands to the next."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .._arrays.talkers import Talkers
from .locks import taking_turns
from .tags import digest_of_files, digest_of_text

_MOST_REMEMBERED = 1000  # a zip file's comment holds 64 KB


class Team:
    """Each run changes the file. So that `resume` can still tell what a run was given, the file's
    zip comment has, for the digest of each recording that it went through, its own from before.
    """

    def __init__(self, path: Path, target: Path, draft: Path) -> None:
        self._target, self._draft = target, draft
        self.talkers: Talkers | None = None
        self.digest = digest_of_files([])
        self.earlier_digests: dict[str, str] = {}
        if target.exists():
            self.talkers, self.digest = Talkers.load(path), digest_of_files([target])
            with zipfile.ZipFile(target) as archive:
                comment = archive.comment.decode("ascii", "replace")
            self.earlier_digests = dict(re.findall(r"(\w{16}):(\w{16})", comment))

    def draft(self, talkers: Talkers, input_digest: str) -> None:
        talkers.save(self._draft)
        history = [*self.earlier_digests.items(), (input_digest, self.digest)][-_MOST_REMEMBERED:]
        with self._draft.open("r+b") as file:
            with zipfile.ZipFile(file, "a") as archive:
                archive.comment = " ".join(map(":".join, history)).encode()
            file.flush()
            os.fsync(file)

    def publish(self) -> None:
        self._draft.replace(self._target)


@contextmanager
def holding_team(path: Path, while_waiting: Callable[[], None]) -> Iterator[Team]:
    """Runs on one file take turns, or the later would drop the earlier one's newcomers."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    hidden = target.with_name(f".mbica-talkers-{digest_of_text(target.name.casefold())}")
    draft = hidden.with_suffix(".partial")
    with taking_turns(hidden.with_suffix(".lock"), str(path), while_waiting):
        try:
            yield Team(path, target, draft)
        finally:
            draft.unlink(missing_ok=True)
