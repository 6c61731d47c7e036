"""A process that forks a local run's jobs, so that they share the cost of their imports.

Importing NumPy, h5py, pydantic and a stage takes longer than many jobs compute. The server imports
each stage once, when its first job arrives. A job that cannot reach it runs in its own process.
"""

import atexit
import gc
import os
import pickle
import socket
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from gaitpipe.gc_tuning import reduce_garbage_collection
from gaitpipe.io.files import restore_umask
from gaitpipe.stages.job import Job

_ADDRESS_VARIABLE = "GAITPIPE_FORK_SERVER"
# What Snakemake sets for a job with one thread. BLAS reads them when it is imported.
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS"), "1"
)


def start_server() -> None:
    """Start a server that lives as long as this process. Only on Linux is forking reliable."""
    if sys.platform != "linux":
        return
    import subprocess
    import tempfile

    # Requests are pickles, so the socket lies in a directory that only this user can enter.
    directory = tempfile.TemporaryDirectory(prefix="gaitpipe-", ignore_cleanup_errors=True)
    os.environ[_ADDRESS_VARIABLE] = str(Path(directory.name, "socket"))
    command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
    server = subprocess.Popen(command, env=os.environ | _SINGLE_THREAD_ENVIRONMENT)
    for stop in (directory.cleanup, server.wait, server.terminate):  # Called in reverse.
        atexit.register(stop)


def run_on_server(job: Job, uses_numba: bool = False) -> None:
    """Run a single-threaded job in a fork of the server if there is one, and otherwise here."""
    try:
        address, connection = os.environ[_ADDRESS_VARIABLE], socket.socket(socket.AF_UNIX)
        connection.connect(address)
    except KeyError, OSError:
        job.run()
        return
    with connection, connection.makefile("rb") as replies:
        connection.sendall(pickle.dumps((job, uses_numba, dict(os.environ))))
        try:
            sys.exit(pickle.load(replies))
        except KeyboardInterrupt:
            sys.exit(130)
        except EOFError, OSError:
            sys.exit(f"Error: The stage {job.stage} was killed, possibly for lack of memory.")


@cache
def _initialise_numba() -> None:
    """numba loads its registries on the first call of any kernel, which takes half a second."""
    import numba

    numba.njit(lambda: 0)()


def _serve(parent_id: int) -> None:
    import socketserver

    class Server(socketserver.ForkingUnixStreamServer):
        max_children, request_queue_size, block_on_close = 1024, 1024, False

        def process_request(self, request: Any, client_address: Any) -> None:
            try:
                with request.makefile("rb") as requests:
                    self.job, uses_numba, self.environment = pickle.load(requests)
            except EOFError, pickle.UnpicklingError:  # The client closed without sending a job.
                self.shutdown_request(request)
                return
            with suppress(Exception):  # The job repeats the import, and reports the error.
                import_module(f"gaitpipe.stages.{self.job.stage}")
                if uses_numba:
                    _initialise_numba()
            gc.freeze()
            super().process_request(request, client_address)

        def finish_request(self, request: Any, client_address: Any) -> None:
            self.socket.close()
            os.environ.update(self.environment)
            status: Any = 0
            try:
                self.job.run()
            except SystemExit as error:
                status = error.code
            sys.stdout.flush()  # The fork ends with os._exit, which does not flush.
            with suppress(OSError):
                request.sendall(pickle.dumps(status))

        def service_actions(self) -> None:
            super().service_actions()
            if os.getppid() != parent_id:
                sys.exit()

    with Server(os.environ[_ADDRESS_VARIABLE], socketserver.BaseRequestHandler) as server:
        server.serve_forever(poll_interval=0.1)


if __name__ == "__main__":
    reduce_garbage_collection()
    restore_umask()
    with suppress(KeyboardInterrupt, OSError):  # Binding fails if the path is too long.
        _serve(int(sys.argv[1]))
