"""What rltrain is told in plain words. Any other exception reaches it as a traceback."""


class Refusal(Exception):
    """The config is wrong about `key`."""

    def __init__(self, key: str, message: str, hint: str = "") -> None:
        self.refusal = {"key": key, "message": message, "hint": hint}


class Fault(Exception):
    """The environment has broken a promise."""

    def __init__(self, message: str) -> None:
        self.fault = message
