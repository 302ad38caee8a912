"""The suite's own guard. These raise audit events, and neither look up nor connect."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from loopback_only import checked

SOCKET = SimpleNamespace(family=socket.AF_INET)


@pytest.mark.parametrize(
    "event",
    [
        ("socket.getaddrinfo", "shop.example", 80, 0, 0, 0),
        ("socket.gethostbyname", b"shop.example"),
        ("socket.gethostbyaddr", "192.0.2.1"),
        ("socket.getnameinfo", ("192.0.2.1", 80)),
        ("socket.connect", SOCKET, ("192.0.2.1", 80)),
        ("socket.sendto", SOCKET, ("2001:db8::1", 53)),
    ],
)
def test_leaving_is_stopped_and_noted(event, take_attempts):
    with pytest.raises(PermissionError):
        sys.audit(*event)
    assert len(take_attempts()) == 1


@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost"])
def test_the_loopback_is_open(host, take_attempts):
    sys.audit("socket.connect", SOCKET, (host, 80))
    assert take_attempts() == []


def test_a_name_never_reaches_a_sockets_method(take_attempts):
    def connect(sock, address):
        pytest.fail("the name would be looked up")

    with pytest.raises(PermissionError):
        checked(connect)(SOCKET, ("shop.example", 80))
    assert take_attempts() == ["socket.connect shop.example"]


SWALLOWING = """
import subprocess, sys

def test_in_a_subprocess():
    code = "import sys; sys.audit('socket.gethostbyname', 'shop.example')"
    subprocess.run([sys.executable, "-c", code])

def test_that_stays():
    assert True
"""


def test_a_swallowed_attempt_in_a_subprocess_fails_its_test(tmp_path):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_it.py").write_text(SWALLOWING)
    command = [sys.executable, "-m", "pytest", "-q"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "leave the loopback: ['socket.gethostbyname shop.example']" in output
    assert "1 failed, 1 passed" in output
