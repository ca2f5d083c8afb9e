"""The command impala: this process becomes the binary."""

import os
import signal
import sys

from ._process import BUNDLED_BINARY


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # The binary names itself by its first argument in the commands that it suggests.
    program = BUNDLED_BINARY if __name__ == "__main__" else sys.argv[0]
    os.execv(BUNDLED_BINARY, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
