"""Find the best risk score, card or halfspace, and prove that none does better."""

import importlib.util

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
if not importlib.util.find_spec("sklearn"):  # or `from ermsolve import *` would need the extra
    __all__.remove("ERMClassifier")
