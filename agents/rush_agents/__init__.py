"""Agents for Solitaire Rush, with their training and evaluation.

The public names are those of `__init__.pyi`, each loaded on first use. Submodules are internal.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
