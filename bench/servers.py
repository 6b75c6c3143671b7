"""Real nginx and Valkey on loopback, as shared stores. The tests use this too."""

import shutil
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from bench import tools

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
VALKEY = shutil.which("valkey-server", path=tools.TOOLS / "valkey/bin") or shutil.which(
    "valkey-server"
)

# One process, so that a kill leaves no worker behind.
NGINX_CONFIGURATION = """\
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  client_max_body_size 300m;
  server {{
    listen 127.0.0.1:{port} {listen};
    root data;
    dav_methods PUT;
    create_full_put_path on;
    {directives}
  }}
}}
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server:
    def __init__(self, folder: Path, scheme: str) -> None:
        folder.mkdir(exist_ok=True)
        self.folder, self.port = folder, free_port()
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        self.command: list[str] = []
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with (self.folder / "output.log").open("ab") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError((self.folder / "output.log").read_text())
            time.sleep(0.01)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


class Nginx(Server):
    def __init__(self, folder: Path, directives: str = "", tls: bool = False) -> None:
        super().__init__(folder, "https" if tls else "http")
        (folder / "data").mkdir()
        (folder / "nginx.conf").write_text(
            NGINX_CONFIGURATION.format(port=self.port, listen="ssl" * tls, directives=directives)
        )
        self.command = [str(NGINX), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]

    def entries(self) -> list[Path]:
        return sorted(path for path in (self.folder / "data").rglob("*") if path.is_file())

    def requests(self) -> list[str]:
        return (self.folder / "access.log").read_text().splitlines()


class Valkey(Server):
    def __init__(self, folder: Path, options: Sequence[str] = ()) -> None:
        super().__init__(folder, "redis")
        self.command = [str(VALKEY), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.command += options
