"""The browser workbench: pages over the Python API."""
