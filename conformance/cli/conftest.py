from support.fixtures import yard, yards  # noqa: F401
