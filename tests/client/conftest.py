from tests.client.support import lone_user, user  # noqa: F401
