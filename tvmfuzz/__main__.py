import sys

from tvmfuzz.cli import main

sys.exit(main())
