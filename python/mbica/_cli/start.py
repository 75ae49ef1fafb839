"""The command's entry, which is ready for Ctrl-C before anything slow is imported."""

import os
import signal
import sys


def main() -> int:
    usual = signal.getsignal(signal.SIGINT)
    try:
        if usual is signal.default_int_handler:  # a shell's background job ignores the signal
            # An extension that is interrupted as it loads may raise any error, or none.
            signal.signal(signal.SIGINT, lambda *_: os._exit(_interrupted()))
        from .parser import main as run

        signal.signal(signal.SIGINT, usual)
        return run()
    except KeyboardInterrupt:
        return _interrupted()


def _interrupted() -> int:
    print("mbica: interrupted", file=sys.stderr, flush=True)
    return 130
