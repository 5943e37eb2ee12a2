"""The command's entry. It imports nothing costly before Ctrl-C has its quiet meaning."""

import os
import signal


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, _: os._exit(128 + number))
    from lintlife import cli

    cli.main()


if __name__ == "__main__":
    main()
