"""Work for py-spy to profile, on two threads."""

import json
import threading
import time


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def work() -> None:
    end = time.process_time() + 1
    while time.process_time() < end:
        fib(16)
        json.dumps([1] * 1000, indent=1)


thread = threading.Thread(target=work, name="worker")
thread.start()
work()
thread.join()
