"""The streammix command line: trace import, published test methods and reports."""

__version__ = "0.1.0"
