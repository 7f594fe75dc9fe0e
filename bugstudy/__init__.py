"""BugStudy: the workbench for empirical bug studies."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from findings.frames import StudyFrames


def load(slug: str, *, snapshot: str = "") -> "StudyFrames":
    """A study as DataFrames, with its tables, figures and agreement. Open rounds are left out.

    `snapshot` names one to read in place of the current decisions.
    It reads the database that the commands use: `DATABASE_URL`, or else the one in `BUGSTUDY_HOME`.
    """
    from bugstudy.launcher import set_up_django

    set_up_django()
    from findings.frames import study_frames

    return study_frames(slug, snapshot)


def studies() -> "pd.DataFrame":
    """The studies that `load` can open, by slug."""
    from bugstudy.launcher import set_up_django

    set_up_django()
    from findings.frames import studies_frame

    return studies_frame()
