"""The release, for the layers that may not import the whole package."""

__version__ = "0.1.0"
