"""The file system: snapshots, the preflight probe, stubs, commits and stored state."""
