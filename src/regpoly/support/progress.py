"""How long work says what it is doing. Nobody listens unless the command does."""


class Listener:
    """Receives progress, from any thread."""

    def compiling(self) -> None:
        """A kernel is not in the cache and is being compiled."""

    def stage(self, what: str, expected_rows: int | None = None) -> None:
        """A new step has begun; it passes over about `expected_rows` rows, if that is known."""

    def advance(self, rows: int) -> None:
        """The current step has dealt with this many more rows."""


listener = Listener()
