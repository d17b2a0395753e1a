"""Python's end of the Gymnasium bridge. It is embedded in the binary, and needs Python 3.8+."""
