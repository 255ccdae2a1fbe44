"""A service's own Redis and RabbitMQ, on loopback, with a plain and a TLS port each."""

import os
import select
import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

import kombu

from portal.stack.process import Process
from portal.stack.programs import redis_program
from tests.support.certificates import Authority
from tests.support.ports import free_port

PASSWORD = "Rk7mP2vX9qLw4Tz8"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _serving(name, command, folder, port, environment=None):
    process = Process(
        name, list(map(str, command)), environment, folder / f"{name}.log", options={"cwd": folder}
    )
    process.start()
    try:
        process.wait_until(lambda: listens(port))
        yield process
    finally:
        process.kill()


def _certified(folder):
    authority = Authority()
    for name, pem in authority.issue("broker").items():
        (folder / f"{name}.pem").write_text(pem)
    return authority.pem


@contextmanager
def redis_broker(folder):
    port, tls_port, ca = free_port(), free_port(), _certified(folder)
    command = [
        redis_program(),
        "--bind",
        "127.0.0.1",
        "--port",
        port,
        "--save",
        "",
        "--requirepass",
        PASSWORD,
    ]
    command += ["--tls-port", tls_port, "--tls-auth-clients", "no"]
    command += ["--tls-cert-file", "certificate.pem", "--tls-key-file", "key.pem"]
    with _serving("redis", command, folder, port):
        url = f"redis://:{PASSWORD}@127.0.0.1:{port}/3"
        yield SimpleNamespace(
            url=url, port=port, tls_url=f"rediss://:{PASSWORD}@127.0.0.1:{tls_port}/3", ca=ca
        )


@contextmanager
def rabbitmq_broker(folder):
    port, tls_port, mapper_port, ca = free_port(), free_port(), free_port(), _certified(folder)
    (folder / "rabbitmq.conf").write_text(
        f"listeners.tcp.1 = 127.0.0.1:{port}\nlisteners.ssl.1 = 127.0.0.1:{tls_port}\n"
        f"ssl_options.certfile = {folder}/certificate.pem\nssl_options.keyfile = {folder}/key.pem\n"
        f"default_user = shop\ndefault_pass = {PASSWORD}\ndistribution.listener.interface = 127.0.0.1\n"
    )
    environment = os.environ | {
        "HOME": str(folder),
        "ERL_EPMD_PORT": str(mapper_port),
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "RABBITMQ_NODENAME": "tests@localhost",
        "RABBITMQ_DIST_PORT": str(free_port()),
        "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
        "RABBITMQ_MNESIA_BASE": str(folder),
        "RABBITMQ_LOG_BASE": str(folder),
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none",
    }
    # Debian's command on PATH would switch to the system's user and folders.
    server = shutil.which("rabbitmq-server", path=f"/usr/lib/rabbitmq/bin:{os.environ['PATH']}")
    with ExitStack() as running:
        # Left to itself, Erlang would start this as a daemon that outlives the tests.
        running.enter_context(_serving("epmd", ["epmd"], folder, mapper_port, environment))
        running.enter_context(_serving("rabbitmq", [server], folder, tls_port, environment))
        url = f"amqp://shop:{PASSWORD}@127.0.0.1:{port}//"
        with kombu.Connection(url) as connection:
            connection.ensure_connection(timeout=60, interval_start=0.1, interval_step=0)
        yield SimpleNamespace(
            url=url, port=port, tls_url=f"amqps://shop:{PASSWORD}@127.0.0.1:{tls_port}//", ca=ca
        )


BROKERS = {"redis": redis_broker, "rabbitmq": rabbitmq_broker}


def taken_from(url, queue, **options):
    """Makes the queue if need be, and empties it."""
    with kombu.Connection(url, transport_options=options) as connection:
        bound = kombu.Queue(queue, kombu.Exchange(queue), queue)(connection.default_channel)
        bound.declare()
        return list(iter(lambda: bound.get(no_ack=True), None))


class CuttingProxy(ThreadingTCPServer):
    """Once a client has sent `after`, it hangs up on the broker's answer."""

    daemon_threads = True

    def __init__(self, broker_port, *, after):
        super().__init__(("127.0.0.1", 0), _Cutting)
        self.broker_port, self.after, self.port = broker_port, after, self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Cutting(BaseRequestHandler):
    def handle(self):
        client, sent = self.request, b""
        with socket.create_connection(("127.0.0.1", self.server.broker_port)) as broker, suppress(OSError):
            while data := (source := select.select([client, broker], [], [])[0][0]).recv(65536):
                if source is client:
                    sent += data
                    broker.sendall(data)
                elif self.server.after in sent:
                    return
                else:
                    client.sendall(data)
