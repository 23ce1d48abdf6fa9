"""The script that holds llama.cpp. It reads one line of settings, prints its address, and lives until stdin closes.

It imports nothing of wellposed, so that it starts quickly.
"""

import json
import os
import signal
import sys
from typing import Any


def _parameters(settings: dict[str, Any]) -> Any:
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    parameters.model.path = settings["path"]
    parameters.n_ctx = settings["context"]
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = settings["threads"]
    parameters.n_gpu_layers = 0
    parameters.fit_params = parameters.warmup = False
    parameters.verbosity = 1  # errors only

    # One sequence at a time. A prompt that differs much from the last swaps that one out to memory and its own back in.
    parameters.n_parallel = 1
    parameters.slot_prompt_similarity = 0.8
    parameters.cache_ram_mib = 1024

    parameters.hostnames = ["127.0.0.1"]
    parameters.api_keys = [settings["key"]]
    parameters.ui = parameters.endpoint_slots = False
    return parameters


def main() -> None:
    # llama.cpp takes over these signals. The parent's wish stands: end at once, unless it ignores them (nohup).
    ignored = {number: signal.getsignal(number) == signal.SIG_IGN for number in (signal.SIGINT, signal.SIGTERM)}
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever else is printed joins the log

    import xllamacpp

    server = xllamacpp.Server(_parameters(json.loads(sys.stdin.readline())))
    for number, ignore in ignored.items():
        signal.signal(number, signal.SIG_IGN if ignore else signal.SIG_DFL)
    print(server.listening_address, file=answer, flush=True)
    sys.stdin.read()
    os._exit(0)  # a tidy shutdown would wait for the reply in progress


if __name__ == "__main__":
    main()
