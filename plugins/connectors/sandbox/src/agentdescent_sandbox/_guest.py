"""What runs inside the sandbox. It is sent as text, so it imports the standard library alone.

Each line on standard input and output is one JSON message.
"""

import json
import os
import resource
import sys
from _thread import allocate_lock


class ModelError(Exception):
    """The model gave no usable answer."""


def main() -> None:
    inbox, outbox = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever the program prints is its log
    turn = allocate_lock()

    def send(message: object) -> None:
        print(json.dumps(message, default=str), file=outbox, flush=True)

    def llm(prompt: object, temperature: object = None) -> str:
        with turn:
            send({"ask": prompt, "temperature": temperature})
            reply = json.loads(inbox.readline())
        if "text" not in reply:
            raise ModelError(*reply["error"])
        return str(reply["text"])

    request = json.loads(inbox.readline())
    confine(request["user"], request["limits"])
    try:
        function = load(request["files"], request["function"])
        send({"result": function(*request["arguments"], llm)})  # type: ignore[operator]
    except ModelError as error:
        send({"error": error.args})
    except MemoryError:
        send({"error": ["memory", "it ran out of memory"]})
    except BaseException as error:
        import traceback

        # No path of this run's may be in it: a resumed run must write the same prompts.
        trace = traceback.format_exception(error)
        send({"error": ["crash", "".join(trace[2:] or trace).replace(os.getcwd(), ".")]})
    os._exit(0)


def confine(user: int | None, limits: dict[str, int]) -> None:
    if user is not None:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    for name, limit in limits.items():
        kind = getattr(resource, name)
        if (ceiling := resource.getrlimit(kind)[1]) != resource.RLIM_INFINITY:
            limit = min(limit, ceiling)  # a process cannot raise what it inherits
        resource.setrlimit(kind, (limit, limit))


def load(files: dict[str, str], function: str) -> object:
    for path, text in files.items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    sys.path.insert(0, os.getcwd())
    module, _, name = function.partition(":")
    return getattr(__import__(module, fromlist=[name]), name)


if __name__ == "__main__":
    main()
