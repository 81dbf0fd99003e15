import sys

from agentteams_client.cli import main

sys.exit(main())
