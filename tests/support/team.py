"""Two machines, each with a checkout and a store of its own, and the servers between them."""

import contextlib

import pytest

from bench import servers
from support.lab import Lab


class Team:
    def __init__(self, root, nvcc):
        self.root, self.servers, self.labs = root, [], []
        # Of different lengths, so that no path can be changed in place.
        self.first, self.second = (self.machine(name, nvcc) for name in ("ann", "bob at work"))

    def machine(self, name, nvcc):
        (self.root / name).mkdir()
        lab = Lab(self.root / name, nvcc)
        lab.env |= {"no_proxy": "*", "CUKILN_REMOTE_TIMEOUT": "60", "HOME": str(lab.root)}
        lab.env["PATH"] += f":{lab.root}/bin"
        self.labs.append(lab)
        return lab

    def serve(self, kind="nginx", *arguments, **options):
        program, make = {
            "nginx": (servers.NGINX, servers.Nginx),
            "valkey": (servers.VALKEY, servers.Valkey),
        }[kind]
        if not program:
            pytest.skip(f"{kind} is missing: run scripts/setup --full, with micromamba")
        server = make(self.root / f"server-{len(self.servers)}", *arguments, **options)
        self.servers.append(server)
        server.start()
        self.set(CUKILN_REMOTE=server.url)
        return server

    def set(self, **variables):
        for lab in self.labs:
            lab.env |= variables

    def write(self, name, content):
        for lab in self.labs:
            lab.write(name, content)

    def close(self):
        with contextlib.ExitStack() as closing:
            for server in self.servers:
                closing.callback(server.kill)
            for lab in self.labs:
                closing.callback(lab.close)


def open_team(root, nvcc):
    if not nvcc.exists():
        pytest.skip(f"{nvcc} is missing: run scripts/setup --full, with micromamba")
    with contextlib.closing(Team(root, nvcc)) as team:
        yield team


def in_checkout(lab, arguments):
    """With the checkout's path for each @."""
    return arguments.replace("@", f'"{lab.folder}"')


def upload(lab, arguments, **options):
    """Compiles, and waits for the upload."""
    run = lab.cukiln(in_checkout(lab, arguments), **options)
    assert run.log["outcome"] == "compiled", (run.log, run.err)
    assert lab.command("stop").status == 0
    return run


def remote_stats(lab):
    return lab.stats()["remote"]
