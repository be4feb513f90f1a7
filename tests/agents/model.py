"""A scripted model on loopback, which speaks the streaming APIs of Anthropic, OpenAI and Google."""

import json
import re
import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass
class Move:
    """A call of `tool`, or else `text`, which ends the turn."""

    text: str = ""
    tool: str = ""
    arguments: Json = field(default_factory=dict)
    namespace: str = ""
    # What the model says that its context has come to.
    tokens: int = 10
    # Of those.
    cached: int = 0


@dataclass
class Context:
    """What the model is sent: all of it, and what follows its own last move."""

    whole: str
    news: str


# It is given the context before each move.
Script = Generator[Move, Context, None]


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts(inner)


def context_of(request: Json) -> Context:
    messages = request.get("messages") or request.get("input") or request["contents"]
    is_own = [it.get("role") in ("assistant", "model") or it.get("type") == "function_call" for it in messages]
    first_new = max((at + 1 for at, own in enumerate(is_own) if own), default=0)
    whole = [request.get("systemInstruction"), messages]
    return Context("\n".join(texts(whole)), "\n".join(texts(messages[first_new:])))


def anthropic(move: Move, name: str) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": move.text}
    if move.tool:
        block = {"type": "tool_use", "id": name, "name": move.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
    usage = {"input_tokens": move.tokens - move.cached, "cache_read_input_tokens": move.cached, "output_tokens": 1}
    message = {"id": name, "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if move.tool else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(move: Move, name: str) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": move.text}]}
    if move.tool:
        item = {"type": "function_call", "call_id": name, "name": move.tool, "arguments": json.dumps(move.arguments)}
        item |= {"namespace": move.namespace} if move.namespace else {}
    usage: Json = {"input_tokens": move.tokens, "output_tokens": 1, "total_tokens": move.tokens + 1}
    usage["input_tokens_details"] = {"cached_tokens": move.cached}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def chat_completions(move: Move, name: str) -> list[Json]:
    function = {"name": move.tool, "arguments": json.dumps(move.arguments)}
    call = {"index": 0, "id": name, "type": "function", "function": function}
    delta = {"role": "assistant"} | ({"tool_calls": [call]} if move.tool else {"content": move.text})
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if move.tool else "stop"}
    usage: Json = {"prompt_tokens": move.tokens, "completion_tokens": 1, "total_tokens": move.tokens + 1}
    usage["prompt_tokens_details"] = {"cached_tokens": move.cached}
    return [{"id": name, "object": "chat.completion.chunk", "model": "m", "choices": [choice], "usage": usage}]


def google(move: Move, _: str) -> list[Json]:
    part = {"functionCall": {"name": move.tool, "args": move.arguments}} if move.tool else {"text": move.text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": move.tokens, "cachedContentTokenCount": move.cached, "candidatesTokenCount": 1}
    return [{"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": move.tokens + 1}}]


APIS: dict[str, Callable[[Move, str], list[Json]]] = {
    "/v1/messages": anthropic,
    "/v1/responses": responses,
    "/v1/chat/completions": chat_completions,
    ":streamGenerateContent": google,
}
# Requests that are no part of the script: a client's own for a summary, and those of the subagent in a test.
ASIDE = re.compile(r"(?i)(create|provide|write) an? (detailed |handoff )?summary|Be a subagent")


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.requests = 0
        self.script: Script | None = None
        self.turns_ended = 0
        # So many of the next requests are told to come back later.
        self.rate_limited = 0
        self.failures: list[BaseException] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, script: Script) -> None:
        """A script starts with a bare `yield Move()`, which takes the first context."""
        next(script)
        self.script = script

    def has_ended(self, turns: int = 1) -> Callable[[], bool]:
        return lambda: self.turns_ended >= turns or bool(self.failures)

    def ensure_played(self) -> None:
        """A script ends with its last move, so a client that asks for more has been held."""
        if self.failures:
            raise self.failures[0]
        assert self.script is not None and next(self.script, None) is None, "the client ended before the script"

    def move(self, request: Json) -> Move:
        context = context_of(request)
        if not request.get("tools") or ASIDE.search(context.news):
            return Move("<summary>Some work was done.</summary>")
        try:
            assert self.script is not None
            move = self.script.send(context)
            self.turns_ended += not move.tool
            return move
        except StopIteration:
            self.failures.append(AssertionError(f"the client went on after the script, with: {context.news}"))
        except (AssertionError, IndexError) as failure:
            self.failures.append(failure)
        return Move("The script has failed.")


class Handler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, format: str, *arguments: object) -> None:
        pass

    def refuse_for_now(self) -> None:
        error = {
            "type": "rate_limit_error",
            "code": 429,
            "status": "RESOURCE_EXHAUSTED",
            "message": "Rate limit reached",
        }
        body = json.dumps({"type": "error", "error": error}).encode()
        self.send_response(429)
        for name, value in (("Content-Type", "application/json"), ("Content-Length", len(body)), ("Retry-After", 1)):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for end, api in APIS.items() if self.path.split("?")[0].endswith(end)), None)
        if api is None:
            return self.send_error(404)
        if self.server.rate_limited > 0:
            self.server.rate_limited -= 1
            return self.refuse_for_now()
        with self.server.lock:
            self.server.requests += 1
            events = api(self.server.move(request), f"call_{self.server.requests}")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if api is chat_completions:
            self.wfile.write(b"data: [DONE]\n\n")
