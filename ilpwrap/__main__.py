"""The `ilpwrap` program. It imports the command line where Ctrl-C can be caught."""

import sys


def main() -> None:
    try:
        from ilpwrap import cli

        cli.main()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
