"""`python -m reno_ros` is the `reno` command."""

import sys

from reno_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
