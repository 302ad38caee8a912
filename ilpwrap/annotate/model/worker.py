"""The learner in a process of its own, since the parser holds the GIL. It is never forked."""

from __future__ import annotations

import _thread
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from ilpwrap.annotate.model.preview import Preview, PreviewRequest
from ilpwrap.sources.source import Source


class Worker:
    """Calls `deliver`, from another thread, with the previews of the latest request."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self.deliver: Callable[[Preview], Any] = lambda preview: None
        self.version = -1
        self.sender = ThreadPoolExecutor(1)  # a pipe blocks until the other side reads
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        threading.Thread(target=self.listen, args=(self.process,), daemon=True).start()
        self.sender.submit(send, self.process.stdin, pickle.dumps(self.sources))

    def ask(self, request: PreviewRequest) -> None:
        self.version = request.version
        if self.process.poll() is not None:
            self.start()
        self.sender.submit(send, self.process.stdin, pickle.dumps(request))

    def listen(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        with process.stdout:
            for preview in received(process.stdout):
                if preview.version == self.version:
                    self.deliver(preview)
        process.wait()
        if self.version >= 0:
            stopped = "The learner stopped. Your labels are saved, and the next one restarts it."
            self.deliver(Preview(self.version, problems=[stopped]))

    def close(self) -> None:
        self.version = -1
        self.process.kill()
        self.sender.shutdown(cancel_futures=True)
        self.process.wait()
        with suppress(OSError):
            assert self.process.stdin is not None
            self.process.stdin.close()


def send(pipe: IO[bytes] | None, message: bytes) -> None:
    assert pipe is not None
    pipe.write(message)
    pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


class Stale(BaseException):
    """A newer request is waiting."""


def serve() -> None:
    from ilpwrap.annotate.model.previewer import Previewer

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints is no answer
    requests: SimpleQueue[PreviewRequest] = SimpleQueue()
    messages = received(sys.stdin.buffer)
    can_stop = False

    def check(*_: object) -> None:
        if not requests.empty():
            raise Stale

    def interrupted(*_: object) -> None:
        nonlocal can_stop
        if can_stop and not requests.empty():
            can_stop = False
            raise Stale

    def listen() -> None:
        for request in messages:
            requests.put(request)
            _thread.interrupt_main()
        os._exit(0)  # the screen is gone

    signal.signal(signal.SIGINT, interrupted)
    previewer = Previewer(next(messages), check)
    threading.Thread(target=listen, daemon=True).start()
    _ = previewer.pages  # read while the user looks at the first
    while True:
        request = requests.get()
        try:
            check()
            previews = previewer.previews(request)
            while True:
                # A Prolog query must run to its end, so GOLEM stops only between fields.
                can_stop = request.learner == "foil"
                preview = next(previews, None)
                can_stop = False
                if preview is None:
                    break
                send(answers, pickle.dumps(preview))
        except Stale:
            pass
        except Exception as error:
            can_stop = False
            failed = Preview(request.version, problems=[f"The learner failed: {error!r}"])
            send(answers, pickle.dumps(failed))


if __name__ == "__main__":
    serve()
