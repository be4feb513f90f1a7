"""A client in a terminal, for what it only does with a person there."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from collections.abc import Callable
from pathlib import Path

PATIENCE_SECONDS = 90
ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P].*?(\x07|\x1b\\)|.)")
# What a terminal answers when it is asked for the cursor's place, and for its kind.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


class Terminal:
    def __init__(self, words: list[str], folder: Path, environment: dict[str, str]) -> None:
        self.keyboard, screen = pty.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("HHHH", 60, 200, 0, 0))
        environment = environment | {"TERM": "xterm-256color"}
        self.process = subprocess.Popen(
            words, cwd=folder, env=environment, stdin=screen, stdout=screen, stderr=screen, start_new_session=True
        )
        os.close(screen)
        self.output = b""

    def read(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while select.select([self.keyboard], [], [], max(0, end - time.monotonic()))[0] and time.monotonic() < end:
            try:
                shown = os.read(self.keyboard, 1 << 16)
            except OSError:  # The program has ended.
                return time.sleep(seconds)
            self.output += shown
            os.write(self.keyboard, b"".join(answer for asked, answer in ANSWERS.items() if asked in shown))

    def words(self) -> list[str]:
        return ESCAPES.sub("", self.output.decode("ascii", errors="ignore")).split()

    def shows(self, text: str) -> bool:
        """Blanks don't count, since a program may move the cursor in their place."""
        return "".join(text.split()) in "".join(self.words())

    def until(self, holds: Callable[[], bool], key: bytes = b"") -> None:
        """A dialog may ignore a key that comes as it opens, so the key is pressed again and again."""
        end = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            assert time.monotonic() < end, f"it is stuck at: {' '.join(self.words())[-3000:]}"
            os.write(self.keyboard, key)
            self.read(0.5)

    def confirm(self, dialog: str, has_gone_on: Callable[[], bool]) -> None:
        """Takes a dialog's first choice."""
        self.until(lambda: self.shows(dialog))
        self.until(has_gone_on, key=b"\r")

    def quit(self) -> None:
        self.until(lambda: self.process.poll() is not None, key=b"\x04")

    def close(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.keyboard)
