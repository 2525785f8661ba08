"""Passes JSON on to the scorer as a gRPC call, so that the same tokens and limits hold."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import flask
import grpc
import waitress.server
from google.protobuf import json_format
from werkzeug.exceptions import HTTPException

from gardenpath.errors import UnavailableError
from gardenpath.rpc.addresses import check_exposure, host_and_port
from gardenpath.rpc.client import open_channel
from gardenpath.rpc.retries import DEADLINE_SECONDS
from gardenpath.v1.scorer_pb2 import ScoredSentence, ScoreRequest, ScoreResponse
from gardenpath.v1.scorer_pb2_grpc import ScorerStub

MAX_BODY_BYTES = 16 << 20
THREADS = 64
_STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.UNAUTHENTICATED: 401,
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.UNAVAILABLE: 503,
}


@contextmanager
def serving_http(address: str, scorer: str, *, guarded: bool) -> Iterator[str]:
    host, port = host_and_port(address)
    check_exposure(host, guarded=guarded)
    with open_channel(f"http://{scorer}", {}) as channel:
        app = _app(ScorerStub(channel))
        # Without tokens, a web site whose name resolves to this machine could otherwise read the answers.
        app.config["TRUSTED_HOSTS"] = None if guarded else [host, "localhost", "127.0.0.1"]
        limits: dict[str, Any] = {"threads": THREADS, "max_request_body_size": MAX_BODY_BYTES}
        try:
            server: Any = waitress.server.create_server(
                app, host=host.replace("localhost", "127.0.0.1"), port=port, **limits
            )
        except OSError as error:
            raise UnavailableError(f"cannot listen on {address}: {error.strerror}") from error
        threading.Thread(target=server.run, daemon=True).start()
        yield f"http://{host}:{server.effective_port}"


def _app(scorer: ScorerStub) -> flask.Flask:
    app = flask.Flask(__name__, static_url_path="")
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.get("/")
    def page() -> flask.Response:
        return app.send_static_file("index.html")

    @app.post("/v1/score")
    def score() -> tuple[dict[str, Any], int]:
        authorization = flask.request.headers.get("Authorization", "").encode("unicode_escape").decode()
        try:
            request = json_format.ParseDict(_listed(flask.request.get_json()), ScoreRequest())
            answer = scorer.Score(request, metadata=(("authorization", authorization),), timeout=DEADLINE_SECONDS)
        except (json_format.ParseError, RecursionError) as error:
            return {"error": str(error)[:500]}, 400
        except grpc.RpcError as error:
            return {"error": error.details()}, _STATUSES.get(error.code(), 500)
        return _as_json(answer), 200

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.after_request
    def confine(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; frame-ancestors 'none'"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return app


def _listed(body: object) -> dict[str, Any]:
    """R's jsonlite writes a list of one sentence as that sentence alone."""
    if not isinstance(body, dict):
        raise json_format.ParseError("the body must be a JSON object with `model` and `sentences`")
    return body | {key: [body[key]] for key in ("sentences", "contexts") if isinstance(body.get(key), str)}


def _as_json(answer: ScoreResponse) -> dict[str, Any]:
    """A record for each word, which R and pandas read as a table. JSON has no NaN, so that is null."""
    words = [
        {"sentence_id": number, "word_id": index + 1, "word": word, **_values(sentence, index)}
        for number, sentence in enumerate(answer.sentences, start=1)
        for index, word in enumerate(sentence.words)
    ]
    return {"model": answer.model, "words": words, "unknown_words": list(answer.unknown_words)}


def _values(sentence: ScoredSentence, index: int) -> dict[str, Any]:
    values = {field.name: column[index] for field, column in sentence.ListFields() if field.name != "words"}
    return {
        name: (value if math.isfinite(value) else None) if isinstance(value, float) else list(value.tokens)
        for name, value in values.items()
    }
