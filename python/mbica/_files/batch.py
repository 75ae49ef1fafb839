"""Many recordings at once, on any executor."""

import os
import threading
from collections.abc import Iterable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import astuple, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from .. import _core
from .._arrays.inputs import as_options
from .._arrays.notes import Refusal
from .naming import name_outputs, name_recordings
from .outputs import identity, protect_inputs
from .progress import progress_bar
from .reading import PathLike
from .task import Knowledge, Outcome, Saving, Task, describe

_WAKING_S = 0.05


def separate_files(
    paths: PathLike | Iterable[PathLike],
    out_dir: PathLike,
    executor: Executor | None = None,
    *,
    images: bool = False,
    turns: bool = False,
    residual: bool = False,
    guide: PathLike | None = None,
    talkers: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = True,
    **options: Any,
) -> list[Outcome]:
    """Separate files and folders in parallel. One bad file does not stop the rest.

    Args:
        paths: Files, and folders to search for audio files.
        out_dir: Where the outputs go. Inputs with the same name get different outputs.
        executor: Any `concurrent.futures` executor whose workers see the same files. Each file
            then takes `threads` threads, by default one. Without an executor, `threads` is the
            total for the batch.
        guide: With several recordings, it must have turns for each, under its name.
        talkers: Only for one recording.
        options: These and the other arguments are as for `separate_file`.

    Returns:
        One outcome for each recording, in order. Check each one's `error`.
    """
    as_options(**options)
    saving = Saving(images, turns, residual, overwrite, resume)
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    stems = name_outputs(map(Path, listed), Path(out_dir))
    if talkers and len(stems) > 1:
        raise Refusal("option", "{talkers} takes one recording at a time; give the parts in turn")
    knowledge = Knowledge.of(guide, talkers, options)
    if executor:
        knowledge = Knowledge(*(path and path.absolute() for path in astuple(knowledge)))
    names = name_recordings(stems, Path(out_dir))
    inputs = {identity(file) for file in stems if file.exists()}
    outcomes: dict[Path, Outcome] = {}
    futures: dict[Future[Outcome], Path] = {}
    # `as_completed` never hears of the futures that an executor's shutdown cancels.
    done: SimpleQueue[Future[Outcome]] = SimpleQueue()
    with ExitStack() as stack:
        threads, stop, alone = options.get("threads"), None, len(stems) == 1 and not executor
        locate = Path.absolute if executor else Path  # other processes have other working folders
        if executor is None:
            cores = threads or _core.available_threads()
            executor = stack.enter_context(ThreadPoolExecutor(cores))
            threads, stop = max(1, cores // max(1, len(stems))), threading.Event()
            stack.callback(stop.set)
        stack.callback(lambda: [future.cancel() for future in futures])  # after Ctrl-C

        for file, stem in stems.items():
            try:
                if file.is_dir():
                    raise ValueError("the folder holds no audio files")
                protect_inputs(stem, inputs)
                own = options | {"threads": threads or 1}
                task = Task(
                    [locate(file)],
                    locate(stem),
                    saving,
                    own,
                    knowledge,
                    names[file],
                    len(stems) > 1,
                )
                future = executor.submit(Task.run, task, progress and alone, stop)
            except (ValueError, OSError, RuntimeError) as error:  # the last: it was shut down
                outcomes[file] = Outcome(file, error=describe(error), cause=error)
                continue
            futures[future] = file
            future.add_done_callback(done.put)

        bar = stack.enter_context(progress_bar(progress and not alone, len(futures), unit="file"))
        for _ in futures:
            file = futures[future := _next_of(done)]
            outcomes[file] = _outcome_of(future, file, stems[file].parent)
            bar.update()
    return [outcomes[file] for file in stems]


def _next_of(done: SimpleQueue[Future[Outcome]]) -> Future[Outcome]:
    """A Ctrl-C that comes just before a wait does not end it, so no wait is long."""
    while True:
        with suppress(Empty):
            return done.get(timeout=_WAKING_S)


def _outcome_of(future: Future[Outcome], file: Path, folder: Path) -> Outcome:
    """With the paths as the caller spelt them, not as the worker needed them."""

    def respell(message: str) -> str:
        for path in (file, folder):
            message = message.replace(str(path.absolute()), str(path))
        return message

    if future.cancelled():
        cancelled = CancelledError("it was cancelled before it was separated")
        return Outcome(file, error=describe(cancelled), cause=cancelled)
    if error := future.exception():
        _drop_tracebacks(error)
        return Outcome(file, error=respell(describe(error)), cause=error)
    outcome = future.result()
    outputs, extras = (
        [folder / path.name for path in paths] for paths in (outcome.outputs, outcome.extras)
    )
    return replace(
        outcome, input=file, outputs=outputs, extras=extras, notes=[*map(respell, outcome.notes)]
    )


def _drop_tracebacks(error: BaseException | None) -> None:
    """Their frames hold all the memory of the work that failed."""
    while error:
        error.__traceback__ = None
        error = error.__cause__ or error.__context__
