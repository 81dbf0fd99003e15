"""Which folders to watch for a project: those that its last plan looked at."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from agentteamsd.disk.snapshot import Snapshot
from agentteamsd.disk.survey import printable
from agentteamsd.model.paths import BRIEF, within


class Folder(NamedTuple):
    path: str
    inode: int


@dataclass
class Interest:
    """All paths are absolute and real, as file events give them."""

    listed: dict[str, str] = field(default_factory=dict)  # folder -> its name in the project
    paths: set[str] = field(default_factory=set)  # single files, and the folders on the way
    folders: set[Folder] = field(default_factory=set)  # to listen to

    def is_current(self) -> bool:
        """No event tells that a folder above the project was swapped for another."""
        return all(_listenable(folder.path) == folder for folder in self.folders)


def layout_of(snapshot: Snapshot | None) -> object:
    """All that an interest rests on, in a form that is quick to compare."""
    if snapshot is None:
        return None
    listed = {path: each and (each.folders, each.links) for path, each in snapshot.listings.items()}
    return listed, set(snapshot.files), dict(snapshot.resolved)


def interest_of(root: str, snapshot: Snapshot | None) -> Interest:
    interest, named = Interest(), {BRIEF}
    if snapshot:
        named |= snapshot.files.keys() | snapshot.listings.keys() | snapshot.resolved.keys()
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
    folders = {*interest.listed, *(each for each in parents if within(each, root))}
    interest.folders = set(filter(None, map(_listenable, folders)))
    return interest


def _listenable(path: str) -> Folder | None:
    """A folder that cannot be listened to would fail the watcher that all projects share."""
    try:
        inode = os.stat(f"{path}/.").st_ino
    except OSError:
        return None
    return Folder(path, inode) if os.access(path, os.R_OK) and printable(path) == path else None
