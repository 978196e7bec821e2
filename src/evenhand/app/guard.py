"""Keeps other sites, and other users of this machine, out of the app."""

import secrets

from flask import Flask, abort, redirect, request
from werkzeug.wrappers import Response

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def guard(app: Flask, token: str, port: int) -> None:
    hosts, cookie = {f"127.0.0.1:{port}", f"localhost:{port}"}, f"evenhand-{port}"

    def is_token(text: str | None) -> bool:
        return secrets.compare_digest((text or "").encode(), token.encode())

    @app.before_request
    def admit() -> Response | None:
        # Another name for this address is how a page elsewhere would reach it (DNS rebinding).
        if request.headers.get("Host") not in hosts:
            abort(403, "This app answers only at the address that it printed.")
        # A page on another port of this machine is sent the cookie too.
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        own = f"http://{request.host}"
        if request.headers.get("Origin", own) != own or (is_foreign and request.method != "GET"):
            abort(403, "This request came from another site.")
        if request.method == "GET" and is_token(request.args.get("token")):
            response = redirect("/")
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
            return response
        if not is_token(request.cookies.get(cookie)):
            abort(403, "Open the whole address that “evenhand serve” printed, with its token.")
        return None

    @app.after_request
    def seal(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        return response
