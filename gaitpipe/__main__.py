"""The entry point of `python -m gaitpipe`."""

import sys

from gaitpipe.cli.main import main

sys.exit(main())
