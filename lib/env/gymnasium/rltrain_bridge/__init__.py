"""Python's end of the Gymnasium bridge. It travels inside the binary, and runs on Python 3.8 up."""
