"""The first process of a test's namespaces. When it ends, so does everything in them.

usage: keeper.py CHANNEL_FD NEEDED_FOLDER...

Sends back a listening socket on the private loopback, for the mock model, then waits for the
channel to close.
"""

import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
MS_BIND, MS_REC = 0x1000, 0x4000
PRIVATE = ("/tmp", "/run")  # where programs keep their sockets, whatever HOME is

libc = ctypes.CDLL(None, use_errno=True)


def mount(source, target, flags=0):
    if libc.mount(os.fsencode(source), os.fsencode(target), b"tmpfs", flags, None):
        raise OSError(ctypes.get_errno(), "cannot mount", target)


def hide_shared_folders(needed):
    handles = {path: os.open(path, os.O_PATH) for path in needed if path.startswith(PRIVATE)}
    for folder in PRIVATE:
        mount("tmpfs", folder)
    for path, handle in sorted(handles.items()):
        os.makedirs(path, exist_ok=True)
        mount(f"/proc/self/fd/{handle}", path, MS_BIND | MS_REC)


def main(channel_fd, *needed):
    if os.getpid() != 1 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("not in fresh namespaces")
    hide_shared_folders(needed)
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # reaps the orphans that we inherit

    channel = socket.socket(fileno=int(channel_fd))
    listener = socket.create_server(("127.0.0.1", 0))
    socket.send_fds(channel, [b"."], [listener.fileno()])
    channel.recv(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
