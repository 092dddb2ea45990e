"""The Redis that your lock tests run against. Run `pytest --lockyard`, and ask for `yard`.

PYTEST_DONT_REWRITE: a test's child processes import this package before pytest starts.
"""

from ._connection import LockyardError
from ._faults import Fault, Moment
from ._yard import Node, Yard

__all__ = ["Fault", "LockyardError", "Moment", "Node", "Yard"]
