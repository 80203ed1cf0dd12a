"""The parameters of a run: their model, and how to read them from a file."""

from ctxkit.params.file import load
from ctxkit.params.model import Example, Gates, Params, PriceList, Source, Verdicts, WhatIf

__all__ = ["Example", "Gates", "Params", "PriceList", "Source", "Verdicts", "WhatIf", "load"]
