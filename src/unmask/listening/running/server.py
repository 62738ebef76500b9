"""Serving the pages to a browser on this computer, and to nothing else."""

import errno
import json
import os
import secrets
import threading
from contextlib import ExitStack, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from math import ceil
from socketserver import ThreadingTCPServer
from typing import Any

from unmask.core.errors import UnmaskError
from unmask.core.files import PathLike
from unmask.core.locks import locked_folder
from unmask.listening.answers import Answer
from unmask.listening.design import PORT
from unmask.listening.running import session
from unmask.listening.running.calibration import calibrate
from unmask.listening.running.overview import overview
from unmask.listening.running.session import NotSeated, OutOfTurn, Sessions
from unmask.listening.stimulus_set import CALIBRATION_FILE, StimulusSet
from unmask.reports.pages import render_page

LOOPBACK = "127.0.0.1"
_KEY_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
_KEY_LENGTH = 8
_MAX_BODY_BYTES = 1 << 16
_FOREIGN = "The request is not one that these pages make. Reload the page."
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
    """Bound to loopback once made; `serve_forever` runs it. Port 0 picks a free one.

    It holds the set's lock until it is closed. `key` opens the experimenter's page. The key is
    typed there and is in no address, since listeners may share the browser and its history.
    """

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # On Windows it would let two servers share a port.

    def __init__(self, folder: PathLike, port: int = PORT) -> None:
        stimuli = self.stimuli = StimulusSet(folder)
        self.sessions, self.lock = Sessions(stimuli), threading.Lock()
        self.key = "".join(secrets.choice(_KEY_LETTERS) for _ in range(_KEY_LENGTH))
        # Only these are served by name, so no path can reach the tables or the answers.
        self.assets = _assets(stimuli)
        self._held = ExitStack()
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise UnmaskError(f"port {port} is in use; choose another with --port") from None
        try:
            self._held.enter_context(locked_folder(stimuli.folder))
        except UnmaskError as error:
            self.server_close()
            raise UnmaskError(
                f"{folder} is read-only, or in use by another `unmask listen` or `unmask stimuli`; "
                "one server takes any number of listeners"
            ) from error
        self.port = self.server_address[1]
        self.url = f"http://{LOOPBACK}:{self.port}/"

    def calibrate(self, measured_db_spl: float | None, level_db_spl: float | None = None) -> None:
        self.sessions.calibration = calibrate(self.stimuli, measured_db_spl, level_db_spl)

    def server_close(self) -> None:
        super().server_close()
        self._held.close()


def _assets(stimuli: StimulusSet) -> dict[str, tuple[bytes, str]]:
    pages = {
        "/": render_page("listen.html", louder_db=ceil(stimuli.loudest_db), rules=session),
        "/experimenter": render_page("listen_experimenter.html", fixed=stimuli.plan.fixed_level),
    }
    scripts = (file for file in files(__package__).iterdir() if file.name.endswith(".js"))
    return {
        **{path: (page.encode(), "text/html; charset=utf-8") for path, page in pages.items()},
        **{f"/{js.name}": (js.read_bytes(), "text/javascript; charset=utf-8") for js in scripts},
        "/calibration": ((stimuli.folder / CALIBRATION_FILE).read_bytes(), "audio/wav"),
    }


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
        except NotSeated as error:
            return self._refuse(HTTPStatus.UNAUTHORIZED, str(error))
        except (ValueError, RecursionError) as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except OSError as error:
            message = f"The disk failed ({error.strerror}). Please tell the experimenter."
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, message)
        if isinstance(reply, bytes):
            return self._send(HTTPStatus.OK, reply, "audio/wav")
        return self._send(HTTPStatus.OK, json.dumps(reply).encode(), "application/json")

    def _act(self, request: Any) -> object:
        match request:
            case {"key": str(key)}:
                typed = key.strip().lower().encode(errors="replace")
                if not secrets.compare_digest(typed, self.server.key.encode()):
                    raise NotSeated("That is not the key. `unmask listen` prints it at each start.")
                return self._for_experimenter(request)
            case {"listener": str(code), "sitting": str(sitting)} if 0 < len(sitting) <= 64:
                return self._for_listener(code, sitting, request)
        raise UnmaskError(_FOREIGN)

    def _for_listener(self, code: str, sitting: str, request: Any) -> object:
        sessions = self.server.sessions
        match self.path, request:
            case "/enter", {"is_new": bool(is_new)}:
                return sessions.enter(code, sitting, is_new=is_new)
            case "/state", _:
                return sessions.state(code, sitting)
            case "/level", {"level_db": int() | float() as level_db}:
                return sessions.set_level(code, sitting, level_db)
            case "/sound", {"trial": int(trial)}:
                return sessions.sound(code, sitting, trial)
            case "/play", {"trial": int(trial)}:
                return sessions.play(code, sitting, trial)
            case "/draft" | "/answer", {"trial": int(trial), "text": str(text)}:
                keep = sessions.draft if self.path == "/draft" else sessions.answer
                return keep(code, sitting, trial, Answer(text, bool(request.get("interrupted"))))
        raise UnmaskError(_FOREIGN)

    def _for_experimenter(self, request: Any) -> object:
        match self.path, request:
            case "/overview", _:
                pass
            case "/calibrate", {
                "measured_db_spl": int() | float() as measured_db_spl,
                "level_db_spl": int() | float() | None as level_db_spl,
            }:
                self.server.calibrate(measured_db_spl, level_db_spl)
            case _:
                raise UnmaskError(_FOREIGN)
        return overview(self.server.stimuli, self.server.sessions.calibration)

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
