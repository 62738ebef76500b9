"""Serving the listening page to a browser on this computer, and to nothing else."""

import errno
import json
import os
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from math import ceil
from socketserver import ThreadingTCPServer
from typing import Any

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.listening.running.session import LOWEST_LEVEL_DB, MAX_ANSWER_LENGTH, OutOfTurn, Sessions
from unmask.listening.stimulus_set import CALIBRATION_FILE, StimulusSet
from unmask.reports.pages import render_page

LOOPBACK = "127.0.0.1"
PORT = 8765
_MAX_BODY_BYTES = 1 << 16
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class ListeningServer(ThreadingTCPServer):
    """Bound to loopback once made; `serve_forever` runs it. Port 0 picks a free one."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # On Windows it would let two servers share a port.

    def __init__(self, folder: PathLike, port: int = PORT) -> None:
        stimuli = StimulusSet(folder)
        self.sessions, self.lock = Sessions(stimuli), threading.Lock()
        loudest_db = max(one.level_db for one in stimuli.practice + stimuli.stimuli)
        page = render_page(
            "listen.html",
            louder_db=ceil(loudest_db),
            lowest_db=LOWEST_LEVEL_DB,
            max_length=MAX_ANSWER_LENGTH,
        )
        script = files("unmask.listening.running").joinpath("listen.js").read_bytes()
        # Only these are served by name, so no path can reach the tables or the answers.
        self.assets = {
            "/": (page.encode(), "text/html; charset=utf-8"),
            "/listen.js": (script, "text/javascript; charset=utf-8"),
            "/calibration": ((stimuli.folder / CALIBRATION_FILE).read_bytes(), "audio/wav"),
        }
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise UnmaskError(f"port {port} is in use; choose another with --port") from None
        self.port = self.server_address[1]
        self.url = f"http://{LOOPBACK}:{self.port}/"


class _Handler(BaseHTTPRequestHandler):
    server: ListeningServer
    timeout = 60

    def do_GET(self) -> None:
        if not self._is_own():
            self._refuse(HTTPStatus.FORBIDDEN, f"Type {self.server.url} into the address bar.")
        elif asset := self.server.assets.get(self.path.partition("?")[0]):
            self._send(HTTPStatus.OK, *asset)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= _MAX_BODY_BYTES):
            return self._refuse(HTTPStatus.BAD_REQUEST, "The request is too long.")
        body = self.rfile.read(int(length))
        # Another site's form cannot send JSON, and its scripts would have to ask first.
        if not self._is_own() or self.headers.get_content_type() != "application/json":
            return self._refuse(HTTPStatus.FORBIDDEN, "Only the listening page may send this.")
        try:
            with self.server.lock:
                reply = self._act(json.loads(body))
        except OutOfTurn as error:
            return self._refuse(HTTPStatus.CONFLICT, str(error))
        except (ValueError, RecursionError) as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except OSError as error:
            message = f"The disk failed ({error.strerror}). Please tell the experimenter."
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, message)
        if isinstance(reply, bytes):
            return self._send(HTTPStatus.OK, reply, "audio/wav")
        return self._send(HTTPStatus.OK, json.dumps(reply).encode(), "application/json")

    def _act(self, request: Any) -> object:
        sessions = self.server.sessions
        match self.path, request:
            case "/state", {"listener": str(code)}:
                return sessions.state(code)
            case "/level", {"listener": str(code), "level_db": int() | float() as level_db}:
                return sessions.set_level(code, level_db)
            case "/play", {"listener": str(code), "trial": int(trial)}:
                return sessions.play(code, trial)
            case "/answer", {"listener": str(code), "trial": int(trial), "text": str(text)}:
                return sessions.answer(code, trial, text, bool(request.get("interrupted")))
        raise UnmaskError("The request is not one that the listening page makes.")

    def _is_own(self) -> bool:
        """The host's name stops DNS rebinding; the other two headers stop other sites' pages."""
        host = self.headers.get("Host", "")
        return (
            host.partition(":")[0] in (LOOPBACK, "localhost")
            and self.headers.get("Origin") in (None, f"http://{host}")
            and self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
        )

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, message.encode(errors="replace"), "text/plain; charset=utf-8")

    def _send(self, status: HTTPStatus, content: bytes, media_type: str) -> None:
        headers = _HEADERS | {"Content-Type": media_type, "Content-Length": str(len(content))}
        with suppress(ConnectionError):  # The page was reloaded or closed.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Library code does not print."""
