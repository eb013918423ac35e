"""Who may see the pages, and what a browser may do with them."""

import hmac

from flask import Flask, Response, request

from sepbench_services.serving.server import Listener

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


def guard(app: Flask, token: str | None) -> None:
    @app.before_request
    def admit() -> Response | None:
        if request.endpoint == "health":
            return None
        return _check_token(token) if token else _check_host()

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if response.mimetype == "image/svg+xml":  # matplotlib styles each element
            response.headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'"
        return response


def _check_host() -> Response | None:
    """Another site can point its name at 127.0.0.1, but its visitors' requests still carry that name."""
    name, _, port = request.host.rpartition(":")
    if Listener((name if port.isdigit() else request.host).strip("[]").lower()).is_loopback:
        return None
    return Response("Open this page as localhost, or give the service a token.\n", 403, mimetype="text/plain")


def _check_token(token: str) -> Response | None:
    given = request.authorization
    if given and hmac.compare_digest((given.token or given.password or "").encode(), token.encode()):
        return None
    challenge = {"WWW-Authenticate": 'Basic realm="sepbench", charset="UTF-8"'}
    return Response("Sign in with any name, and the token as password.\n", 401, challenge, "text/plain")
