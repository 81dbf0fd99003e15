"""Finding the project that a folder belongs to."""

import os

BRIEF = "brief.json"


def find_project(folder: str) -> str | None:
    """The nearest folder upward that has a brief. The search ends at a git root."""
    while not os.path.lexists(os.path.join(folder, BRIEF)):
        parent = os.path.dirname(folder)
        if parent == folder or os.path.lexists(os.path.join(folder, ".git")):
            return None
        folder = parent
    return folder
