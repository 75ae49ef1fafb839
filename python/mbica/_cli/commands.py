"""What each command of the command line does. Each returns its exit status."""

import errno
import inspect
import json
import sys
from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from .. import example, plot
from .._arrays.inputs import as_options
from .._arrays.separate import separate
from .._files.batch import separate_files
from .._files.debleeding import debleed_files
from .._files.evaluation import Evaluation
from .._files.outputs import OutputExistsError
from .._files.reading import AudioFiles
from .._files.task import Knowledge, Outcome, Saving, Task, describe
from .rigs import positions_m

_OPTIONS = list(inspect.signature(as_options).parameters)
_FLAGS = {
    name: "--" + name.replace("_", "-") for name in [*_OPTIONS, "overwrite", "guide", "talkers"]
}
_FLAGS |= {"n_sources": "--sources", "sample_rate": "the sample rate"}
_FLAGS |= {"turns": "turns of --guide"}


def complain(problem: str | BaseException) -> None:
    """Print to standard error, with Python's option names spelt as flags."""
    message = problem if isinstance(problem, str) else describe(problem, _FLAGS)
    print(f"mbica: {_printable(message)}", file=sys.stderr)


def run_separate(args: Namespace) -> int:
    inputs, options = _inputs(args), _options(args)
    saving = {field.name: getattr(args, field.name) for field in fields(Saving)}
    if args.join:
        knowledge = Knowledge.of(args.guide, args.talkers, options)
        task = Task(inputs, args.output / inputs[0].stem, Saving(**saving), options, knowledge)
        outcomes = [task.run(show_progress=True)]
    else:
        outcomes = separate_files(
            inputs, args.output, guide=args.guide, talkers=args.talkers, **saving, **options
        )
    for outcome in outcomes:
        _report(outcome, args.join)
    failures = sum(outcome.error is not None for outcome in outcomes)
    if failures and len(outcomes) > 1:
        complain(f"{failures} of {len(outcomes)} recordings failed")
    return int(failures > 0)


def run_debleed(args: Namespace) -> int:
    outcome = debleed_files(
        args.inputs,
        args.output,
        denoise=args.denoise,
        overwrite=args.overwrite,
        resume=args.resume,
        threads=args.threads,
    )
    _report(outcome, joined=True)
    return 0


def run_evaluate(args: Namespace) -> int:
    evaluation = Evaluation(args.reference, args.estimate)
    columns, scores = evaluation.scores(args.pesq)
    for note in evaluation.notes:
        complain(note.message)
    references = [str(args.reference[j]) for j in scores.references]
    estimates = [str(args.estimate[j]) for j in scores.permutation]
    unpaired = {
        "missed": [str(args.reference[j]) for j in scores.missed],
        "extra": [str(args.estimate[j]) for j in scores.extra],
    }
    if args.json:
        numbers = {name: values.tolist() for name, values in columns.items()}
        paths = {"reference": references, "estimate": estimates}
        print(json.dumps(paths | numbers | {"permutation": scores.permutation.tolist()} | unpaired))
        return 0
    pairs = [_printable(f"{a} <- {b}") for a, b in zip(references, estimates, strict=True)]
    print(*(f"{name.upper():>7}" for name in columns), " reference <- estimate")
    table = np.array(list(columns.values())).T
    for values, label in zip([*table, table.mean(axis=0)], [*pairs, "mean"], strict=True):
        print(*(f"{value:7.2f}" for value in values), "", label)
    for kind, names in unpaired.items():
        for name in names:
            print(f"{kind}: {_printable(name)}")
    return 0


def run_plot(args: Namespace) -> int:
    import matplotlib  # noqa: F401 (a missing extra is reported before any work is done)

    inputs = _inputs(args)
    if len(inputs) > 1 and not args.join:
        raise ValueError("plot takes one recording; use --join for one file per microphone")
    if args.output.exists() and any(args.output.samefile(path) for path in inputs):
        raise ValueError(f"the output {args.output} is also an input")
    if args.output.exists() and not args.overwrite:
        raise OutputExistsError(errno.EEXIST, "exists already", str(args.output))
    if not 0 < args.seconds < np.inf:
        raise ValueError(f"--seconds must be positive, not {args.seconds}")
    audio = AudioFiles(inputs)
    rate, most = audio.sample_rate, round(args.seconds * audio.sample_rate)
    mixture = audio.read(most)
    for note in audio.notes:
        complain(note.message)
    title = _printable(inputs[0].name) + (
        f", first {args.seconds:g} s" if len(mixture) == most else ""
    )
    if args.picture == "spectrograms":
        result = separate(mixture, rate, **_options(args))
        figure = plot.spectrograms(
            mixture[:, result.settings.channels], result.sources, rate, title
        )
    elif args.picture == "turns":
        result = separate(mixture, rate, **_options(args))
        figure = plot.turns(result.sources, result.turns, rate, title)
    elif args.picture == "directions":
        places_m = positions_m(args, audio.channels)
        figure = plot.directions(
            separate(mixture, rate, **_options(args)).delays_s, places_m, title
        )
    else:
        figure = plot.beampatterns(
            mixture, rate, args.spacing, lateral_bins=args.lateral_bins, title=title
        )
    args.output.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.output, format=args.output.suffix[1:] or "png")
    print(f"wrote {_printable(str(args.output))}")
    return 0


def _inputs(args: Namespace) -> list[Path]:
    if not (inputs := args.inputs + [example.MIXTURE] * args.example):
        raise ValueError("name a recording, or use --example")
    return list(inputs)


def _options(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _OPTIONS}


def _report(outcome: Outcome, joined: bool) -> None:
    errors = [describe(outcome.cause, _FLAGS)] if outcome.cause else []
    for message in outcome.notes + errors:
        complain(
            message
            if joined or message.startswith(str(outcome.input))
            else f"{outcome.input}: {message}"
        )
    if count := len(outcome.microphones):
        sources = f"{count} source{'s' * (count > 1)}"
        complain(
            f"{outcome.input}: found {sources}, and left out {outcome.left_out:.1%} of the sound"
        )
    if len(set(outcome.microphones)) > 1 or joined:
        for path, microphone in zip(outcome.outputs, outcome.microphones, strict=False):
            complain(f"{path} is from {microphone}")
    for path, speaker in zip(outcome.outputs, outcome.speakers, strict=False):
        complain(f"{path} is {speaker}")
    for path in outcome.outputs + outcome.extras:
        print("kept" if outcome.skipped else "wrote", _printable(str(path)))


def _printable(text: str) -> str:
    """A file's name may hold control codes, or bytes that are not text at all."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
