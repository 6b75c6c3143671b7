"""A small compile with a shared store, and a server that answers as a test says."""

import contextlib
import http.server
import threading

PTX = "-ptx a.cu"
TEAM_KEY = "0123456789abcdef-team"


def source(value):
    return f"__global__ void k(int* p) {{ *p = {value}; }}\n"


def compiled(lab, value=1111, **variables):
    """Whatever the server does, the build has the right code and prints nothing."""
    lab.write("a.cu", source(value))
    run = lab.cukiln(PTX, env=variables)
    assert (run.status, run.err) == (0, "")
    assert f", {value};".encode() in run.files["a.ptx"]
    return run


def assert_no_trace_of_the_secret(lab):
    shown = [lab.command(words) for words in ("stats", "stats --json", "explain")]
    texts = [(run.out + run.err).encode() for run in shown]
    texts += [path.read_bytes() for path in lab.root.rglob("*") if path.is_file()]
    assert not any(b"s3cret" in text for text in texts)


@contextlib.contextmanager
def scripted_server(answer):
    """Calls `answer(handler)` for each request. Gives the address, and the methods that came."""
    methods = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle_request(self):
            methods.append(self.command)
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with contextlib.suppress(OSError):
                answer(self)

        do_GET = do_PUT = handle_request

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", methods
        finally:
            server.shutdown()


def says(text):
    return lambda handler: handler.wfile.write(text)
