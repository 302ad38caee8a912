"""The `ilpwrap` program. It imports the command line where Ctrl-C can be caught."""

import gc
import sys


def main() -> None:
    gc.disable()  # until the command is imported, as imports make many objects and no garbage
    try:
        from ilpwrap import cli

        cli.main()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
    finally:
        gc.freeze()  # or Python would look for cycles in all of its modules as it exits


if __name__ == "__main__":
    main()
