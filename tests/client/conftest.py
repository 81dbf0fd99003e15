from tests.client.support import user  # noqa: F401
