"""TVMfuzz: writes Relax programs from TVM's unit tests, runs them on real TVM, and reports what goes wrong."""


class FuzzError(Exception):
    """The campaign cannot go on. The message says what to do."""
