"""The `smsim` command: the program itself, but for `sweep --dask`."""

import argparse
import os
import signal
import subprocess
import sys

from smsim.cluster import connect, delegate
from smsim.program import PROGRAM, environment

BAD_INPUT = 2


def sweep_on(address: str, arguments: list[str]) -> int:
    # Before any job is queued.
    checked = subprocess.run([PROGRAM, "sweep", *arguments, "--check"], capture_output=True, env=environment())
    # Where only some inputs cannot run, it still says what there is to do.
    if checked.returncode != 0 and not checked.stdout:
        sys.stderr.buffer.write(checked.stderr)
        return checked.returncode
    try:
        with connect(address) as client:
            done = delegate(arguments, client)
    except ImportError as error:
        print(f"smsim: --dask needs {error.name}: pip install 'smsim[cluster]'", file=sys.stderr)
        return BAD_INPUT
    except (OSError, ValueError) as error:
        print(f"smsim: --dask {address}: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(done.stdout, end="")
    return done.returncode


def main() -> int:
    words = sys.argv[1:]
    if words[:1] == ["sweep"]:
        parser = argparse.ArgumentParser(prog="smsim sweep", add_help=False, allow_abbrev=False)
        parser.add_argument("--dask")
        known, rest = parser.parse_known_args(words[1:])
        if known.dask is not None and any(word.startswith("--threads") for word in rest):
            parser.error("with --dask, the cluster decides the threads")
        if known.dask is not None and not {"--check", "--help", "-h"} & {*rest}:
            return sweep_on(known.dask, rest)
        words[1:] = rest
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, ["smsim", *words], environment())


if __name__ == "__main__":
    sys.exit(main())
