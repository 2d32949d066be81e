"""What every request and reply passes through: a limit of size, and the headers of safety."""

import re
from base64 import b64encode
from hashlib import sha256

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST = 8192  # Bytes.


def guarded(app: ASGIApp, page: str) -> ASGIApp:
    """`page` is the HTML whose one inline script a browser is allowed to run."""
    headers = _headers(page)

    async def guarded_app(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *headers]
            await send(message)

        if scope["type"] != "http":
            return await app(scope, receive, send)
        try:
            body = await _body_within_limit(Request(scope, receive))
        except ClientDisconnect:
            return None
        if body is None:
            refusal = JSONResponse({"refused": f"a request may have {MAX_REQUEST} bytes"}, 413)
            return await refusal(scope, receive, send_with_headers)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await app(scope, receive_again, send_with_headers)

    return guarded_app


async def _body_within_limit(request: Request) -> bytes | None:
    """A proxy may send a body in chunks, and not say its length beforehand."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST:
            return None
    return body


def _headers(page: str) -> list[tuple[bytes, bytes]]:
    (script,) = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'self'; script-src 'self' 'sha256-{script_hash}'; "
        "img-src 'self' data:; base-uri 'none'"
    )
    return [
        (b"content-security-policy", policy.encode()),
        (b"referrer-policy", b"no-referrer"),
        (b"x-content-type-options", b"nosniff"),
        (b"cache-control", b"no-store"),
    ]
