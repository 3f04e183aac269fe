"""Signal handling that lets the server delete its uploads before it exits."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Windows has SIGBREAK, but neither SIGHUP nor SIGQUIT.
_STOP_SIGNAL_NAMES = {"SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"}


@contextmanager
def exit_on_stop_signal() -> Iterator[None]:
    """Unwind the block on the first stop signal. An ignored signal, as under nohup, stays so."""
    previous_handlers = {
        number: handler
        for number in signal.Signals
        if number.name in _STOP_SIGNAL_NAMES
        and (handler := signal.getsignal(number)) != signal.SIG_IGN
    }

    def interrupt_once(*_: object) -> None:
        # A closing terminal can send SIGHUP twice, and the second would abort the cleanup.
        for number in previous_handlers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in previous_handlers:
        signal.signal(number, interrupt_once)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
