"""The process: start-up, lifecycle, systemd and the file watcher."""
