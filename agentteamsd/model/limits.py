"""Sizes past which we refuse. docs/safety.md lists them for users."""

KIB = 1024
MIB = 1024 * KIB

AGENT_FILE_BYTES = 1 * MIB
FILE_BYTES = 16 * MIB  # build-logs and CAI documents describe a whole team
TEAM_BYTES = 256 * MIB
TEAM_FILES = 20_000
TEAM_AGENTS = 15_000  # low enough that what is rendered from them is within TEAM_FILES
FOLDER_DEPTH = 16
NESTING_DEPTH = 32
YAML_ALIASES = 100
REQUEST_BYTES = 16 * MIB
BATCH_CALLS = 100
QUEUE_DEPTH = 256
SUBSCRIBER_BACKLOG = 1_000
BACKUP_COMMITS = 50
BACKUP_BYTES = 128 * MIB
