"""The Python client of agentteamsd. The command line and the language server are built on it."""

from agentteams_client.client import Client
from agentteams_client.errors import ClientError, RpcError, Unreachable

__all__ = ["Client", "ClientError", "RpcError", "Unreachable"]
