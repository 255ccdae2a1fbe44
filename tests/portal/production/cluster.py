"""Two of every role, behind the shipped nginx configuration and PgBouncer in transaction mode."""

import os
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx

from portal.datadir import DataDir
from portal.stack import servers
from portal.stack.process import Process
from tests.support.ports import free_port
from tests.support.processes import ERRATA, is_ready

NGINX_SITE = Path(__file__).parents[3] / "deploy/nginx/errata.conf"

PGBOUNCER = """
[databases]
* = host={sockets}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {sockets}/users.txt
pool_mode = transaction
max_client_conn = 200
"""
# Fewer connections than threads, each wiped after every transaction: session state cannot pass.
STRICT_POOL = "default_pool_size = 8\nserver_reset_query_always = 1\n"
NGINX = """
daemon off;
{user}
pid {folder}/nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary}
    {site}
}}
"""


def system_program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def pgbouncer(data, port, folder, pool=STRICT_POOL):
    """Its files lie beside the sockets, and it runs as their owner, since it refuses root."""
    (data.sockets / "users.txt").write_text(f'"errata" "{data.secret("database_password")}"\n')
    (data.sockets / "pgbouncer.ini").write_text(PGBOUNCER.format(sockets=data.sockets, port=port) + pool)
    command = [system_program("pgbouncer"), data.sockets / "pgbouncer.ini"]
    options = {"user": data.sockets.stat().st_uid, "cwd": "/"}
    return Process("PgBouncer", command, log=folder / "pgbouncer.log", options=options)


def nginx(port, web_ports, folder):
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=errata"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    subprocess.run(
        ["openssl", *certificate.split(), *files.split()], cwd=folder, check=True, capture_output=True
    )
    site = NGINX_SITE.read_text()
    for shipped, local in {
        "listen 443": f"listen 127.0.0.1:{port}",
        ":8000 ": f":{web_ports[0]} ",
        ":8001 ": f":{web_ports[1]} ",
        "/etc/ssl/errata": str(folder),
        "/var/log/nginx/errata.log": f"{folder}/access.txt",
    }.items():
        assert shipped in site
        site = site.replace(shipped, local)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    user = "user root;" if os.geteuid() == 0 else ""
    (folder / "nginx.conf").write_text(NGINX.format(user=user, folder=folder, temporary=temporary, site=site))
    command = [system_program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]
    return Process("nginx", command, log=folder / "nginx.log")


@contextmanager
def cluster(folder, major):
    data = DataDir(folder / "data")
    with ExitStack() as stack:
        lock = stack.enter_context(servers.claimed(data))
        stack.callback(servers.start_postgres(data, lock, major).stop)
        stack.callback(servers.start_redis(data, lock).stop)
        pooler_port, port, *web_ports = (free_port() for _ in range(4))
        url = f"https://127.0.0.1:{port}"
        environment = os.environ | {
            "ERRATA_DATA_DIR": str(data.path),
            "DATABASE_URL": f"postgresql://errata:{data.secret('database_password')}@127.0.0.1:{pooler_port}/errata",
            "ERRATA_PUBLIC_URL": url,
            "ERRATA_WEB_PROCESSES": "1",
            "DJANGO_ALLOW_ASYNC_UNSAFE": "",
        }

        def start(process):
            stack.callback(lambda: print(f"--- {process.log.name}\n{process.log.read_text()[-2000:]}"))
            stack.callback(process.kill)
            process.start()
            return process

        def role(number, *arguments):
            log = folder / f"role-{arguments[0]}-{number}.log"
            return start(Process(arguments[0], [ERRATA, *arguments], environment, log))

        def run(*arguments):
            return subprocess.run([ERRATA, *arguments], env=environment, capture_output=True, text=True)

        start(pgbouncer(data, pooler_port, folder)).wait_until(lambda: accepts(pooler_port))
        migrated = run("migrate", "--skip-checks")
        assert migrated.returncode == 0, migrated.stderr
        webs = [role(number, "web", "--port", str(web_ports[number])) for number in range(2)]
        others = [role(number, name) for name in ("worker", "scheduler") for number in range(2)]
        headers = {"Authorization": f"Bearer {run('key', 'create', '--role', 'admin').stdout.strip()}"}
        web_urls = [f"http://127.0.0.1:{web_port}" for web_port in web_ports]
        for web, web_url in zip(webs, web_urls, strict=True):
            web.wait_until(lambda web_url=web_url: is_ready(web_url))
        start(nginx(port, web_ports, folder)).wait_until(lambda: accepts(port))
        trust = ssl.create_default_context(cafile=folder / "fullchain.pem")
        with httpx.Client(base_url=url, headers=headers, verify=trust, timeout=60, trust_env=False) as http:
            yield SimpleNamespace(http=http, run=run, webs=webs, web_urls=web_urls, others=others)
