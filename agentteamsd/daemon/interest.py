"""Which folders to watch for a project: those that its last plan looked at."""

import os
from dataclasses import dataclass, field

from agentteamsd.disk.snapshot import Snapshot
from agentteamsd.model.paths import BRIEF, within


@dataclass
class Interest:
    """All paths are absolute and real, as file events give them."""

    listed: dict[str, str] = field(default_factory=dict)  # folder -> its name in the project
    paths: set[str] = field(default_factory=set)  # single files, and the folders on the way
    folders: set[tuple[str, int]] = field(default_factory=set)  # to watch, each with its inode


def interest_of(root: str, snapshot: Snapshot | None) -> Interest:
    interest, named = Interest(), {BRIEF}
    if snapshot:
        named |= snapshot.files.keys() | snapshot.listings.keys()
        for listing in filter(None, snapshot.listings.values()):
            named.update(listing.links)
            interest.listed |= {
                os.path.realpath(f"{root}/{each}"): each for each in listing.folders
            }
    # Every step of the way is followed, by name and behind any link: a folder that is deleted
    # and made again is silent until it is watched anew, and only its parent can tell.
    steps = {"."}
    for path in named:
        while path and path not in steps:
            steps.add(path)
            path = os.path.dirname(path)
    for step in steps:
        real = os.path.realpath(f"{root}/{step}")
        folder, name = os.path.split(step)
        interest.paths |= {real, f"{os.path.realpath(f'{root}/{folder}')}/{name}"}
    parents = {os.path.dirname(path) for path in interest.paths if path != root}
    for folder in {*interest.listed, *(each for each in parents if within(each, root))}:
        # A folder that cannot be watched would fail the one watcher that all projects share.
        if os.access(folder, os.R_OK | os.X_OK) and os.path.isdir(folder):
            interest.folders.add((folder, os.stat(folder).st_ino))
    return interest
