"""MkDocs loads this before it builds the site."""

import sys
from types import ModuleType

# The reference imports every module, and importing this one would run the command.
sys.modules["regpoly.__main__"] = ModuleType("regpoly.__main__")
