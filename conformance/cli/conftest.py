from support.fixtures import around_each_test  # noqa: F401
