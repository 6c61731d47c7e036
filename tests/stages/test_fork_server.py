import os
import socket
import subprocess
import sys
import time

import pytest


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Jobs are forked only on Linux.")
def test_a_connection_that_sends_no_job_is_closed_silently(tmp_path_factory):
    address = str(tmp_path_factory.mktemp("server") / "socket")
    command = [sys.executable, "-m", "gaitpipe.stages.fork_server", str(os.getpid())]
    environment = os.environ | {"GAITPIPE_FORK_SERVER": address}
    with (
        subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as server,
        socket.socket(socket.AF_UNIX) as connection,
    ):
        try:
            while connection.connect_ex(address) and server.poll() is None:
                time.sleep(0.05)
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(1) == b""
            assert server.poll() is None
        finally:
            server.terminate()
        assert server.stderr.read() == b""
