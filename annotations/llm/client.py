"""Ask a language model a question, and get an answer that has been checked.

    with ModelClient("NAME") as client:
        result = client.ask(ModelQuestion(instructions, message, schema, read), while_waiting=job.report)
    draft = result.require()

The client settles what the server accepts, retries outages and invalid answers, and never returns an answer to a prompt
that the server cut. It touches no database. Import it where it is used, since the `openai` package is slow to load.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Generic, Self, TypeVar

from anyio.from_thread import start_blocking_portal

from annotations.llm.cuts import CutDetector
from annotations.llm.dialect import REASONING_TOKENS, USUAL_REPLY_TOKENS, Dialect
from annotations.llm.replies import PROMPT_TOO_LONG, Outage, Rejected, Reply
from annotations.llm.schemas import InvalidAnswer, PortableSchema, Schema, json_in
from annotations.llm.server import ModelServer
from bugstudy.errors import Refusal

T = TypeVar("T")

MOST_INVALID_REPLIES = 2
# Until the model has answered, each question goes alone for this long, so that a wrong setup is tried only once.
SECONDS_ALONE = 2
REPLY_CUT = "The reply was cut at the limit of tokens."
ONLY_A_TEST = "This request only tested whether the server cuts the prompt."
LARGER_CONTEXT = (
    "Give the server a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH=16384 or more and restart it; for "
    "llama-server, use -c), or choose another model."
)


@dataclass(frozen=True)
class ModelQuestion(Generic[T]):
    # The system message. Servers cache it, so put here whatever many questions share.
    instructions: str
    message: str
    # It may have bounds, such as `maxItems`. They are mostly not sent, so `read` must check them.
    schema: Schema
    # Turns the reply's JSON object into the answer, or raises `InvalidAnswer`. It runs in another thread.
    read: Callable[[dict[str, Any]], T]


@dataclass(frozen=True)
class Exchange:
    """A message as it was sent, and the server's reply."""

    message: str
    # The request's format, temperature, seed and limit of tokens.
    parameters: dict[str, Any]
    reply: Reply
    # Why the reply was not used.
    problem: str = ""


class Outcome(Enum):
    ANSWERED = auto()
    # The model refused, or gave no valid answer when asked twice.
    INVALID = auto()
    # The server rejected the prompt for its length, or cut it. A shorter one may do.
    TOO_LONG = auto()
    # An outage lasted, or the server rejected the request. This is not the model's answer.
    NOT_SERVED = auto()


@dataclass(frozen=True)
class Result(Generic[T]):
    outcome: Outcome
    exchanges: list[Exchange]
    answer: T | None = None
    problem: str = ""

    @property
    def tokens(self) -> tuple[int, int]:
        """The tokens of all the prompts and of all the replies, as the server counted them."""
        replies = [each.reply for each in self.exchanges]
        return sum(each.prompt_tokens or 0 for each in replies), sum(each.reply_tokens or 0 for each in replies)

    def explanation(self) -> str:
        """Say why there is no answer, with the server's own words and what to change."""
        if self.outcome is Outcome.NOT_SERVED:
            return self.problem
        said = " ".join(self.exchanges[-1].reply.text.split())[:300]
        if self.outcome is Outcome.TOO_LONG:
            return f"{self.problem} {said} {LARGER_CONTEXT}"
        cure = "Raise the reply tokens, or choose another model." if self.problem == REPLY_CUT else "Try another model."
        return f"{self.problem} The last reply was {f'{said!r}' if said else 'empty'}. {cure}"

    def require(self) -> T:
        """Return the answer, or raise a `Refusal` that explains why there is none."""
        if self.answer is None:
            raise Refusal(self.explanation())
        return self.answer


class ModelClient:
    """Questions run on an event loop of their own. Leaving the `with` block drops those that are under way.

    A wrong key, model or address raises `Refusal`. A long Retry-After raises the jobs' `Postpone`.
    """

    def __init__(
        self,
        model: str,
        *,
        temperature: float | None = 0,
        seed: int | None = None,
        reply_tokens: int = USUAL_REPLY_TOKENS,
        most_reply_tokens: int = REASONING_TOKENS,
    ) -> None:
        """`reply_tokens` rises to `most_reply_tokens` if the model spends them on reasoning."""
        self._model, self._first_reply_tokens = model, reply_tokens
        self._dialect = Dialect(temperature, seed, reply_tokens, max(reply_tokens, most_reply_tokens))
        self._accepted: set[Dialect] = set()
        self._last_asked_at, self._has_answered = 0.0, False
        self._last_schema: tuple[Schema, bool, PortableSchema] | None = None

    def __enter__(self) -> Self:
        self._server = ModelServer()
        self._cuts = CutDetector()
        self._stack, self._asked = ExitStack(), set[Future[Any]]()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._loop = self._portal.call(asyncio.get_running_loop)
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            for future in list(self._asked):
                future.cancel()
            self._portal.call(self._server.close)

    @property
    def notice(self) -> str:
        """What is holding the questions up, if anything."""
        return self._server.notice

    @property
    def is_ready_for_more(self) -> bool:
        """Whether to submit a question beside those under way. The first settles what the server accepts."""
        is_idle = all(future.done() for future in self._asked)
        return self._has_answered or is_idle or time.monotonic() > self._last_asked_at + SECONDS_ALONE

    def submit(self, question: ModelQuestion[T]) -> Future[Result[T]]:
        self._last_asked_at = time.monotonic()
        self._asked = {future for future in self._asked if not future.done()}
        # The portal would wait for the loop to take each question, at the cost of two switches between threads.
        self._asked.add(future := asyncio.run_coroutine_threadsafe(self._answer(question), self._loop))
        return future

    def ask(self, question: ModelQuestion[T], while_waiting: Callable[[], object] = lambda: None) -> Result[T]:
        """Wait for one result. `while_waiting` is called every second, and may raise to give up."""
        future = self.submit(question)
        while not wait([future], timeout=1).done:
            while_waiting()
        return future.result()

    async def _answer(self, question: ModelQuestion[T]) -> Result[T]:
        exchanges: list[Exchange] = []
        message, invalid_replies = question.message, 0
        while True:
            dialect = self._dialect
            schema = self._portable(question.schema, bool(dialect.has_bounds))
            body = dialect.body(self._model, question.instructions, message, schema.schema)
            try:
                exchange = Exchange(message, dialect.parameters(), await self._reply_to(body, dialect, exchanges))
            except Outage as outage:
                return Result(Outcome.NOT_SERVED, exchanges, problem=str(outage))
            except Rejected as rejected:
                if self._adapts(dialect, self._after_rejection(dialect, rejected)):
                    continue
                if not (rejected.is_too_long or rejected.is_filtered):
                    return Result(Outcome.NOT_SERVED, exchanges, problem=str(rejected))
                problem = PROMPT_TOO_LONG if rejected.is_too_long else "The server's filter refused the evidence."
                exchanges.append(Exchange(message, dialect.parameters(), Reply(rejected.said), problem))
                return Result(Outcome.TOO_LONG if rejected.is_too_long else Outcome.INVALID, exchanges, None, problem)
            except _PromptCut as cut:
                exchanges.append(Exchange(message, dialect.parameters(), cut.reply, PROMPT_TOO_LONG))
                return Result(Outcome.TOO_LONG, exchanges, problem=PROMPT_TOO_LONG)
            try:
                answer = question.read(_data_of(exchange.reply, schema))
                self._has_answered = True
                return Result(Outcome.ANSWERED, [*exchanges, exchange], answer)
            except InvalidAnswer as error:
                exchanges.append(replace(exchange, problem=str(error)))
            if exchange.reply.is_cut and self._adapts(dialect, dialect.after_cut_reply(exchange.reply)):
                continue
            problem, invalid_replies = exchanges[-1].problem, invalid_replies + 1
            if invalid_replies >= MOST_INVALID_REPLIES:
                return Result(Outcome.INVALID, exchanges, problem=problem)
            note = f"Your last reply could not be used. {problem} Reply with the JSON object alone."
            message = f"{question.message}\n\n{note}"

    def _portable(self, schema: Schema, with_bounds: bool) -> PortableSchema:
        """Most questions have the schema of the one before."""
        if not self._last_schema or self._last_schema[:2] != (schema, with_bounds):
            self._last_schema = schema, with_bounds, PortableSchema(schema, with_bounds=with_bounds)
        return self._last_schema[2]

    async def _reply_to(self, body: dict[str, Any], dialect: Dialect, exchanges: list[Exchange]) -> Reply:
        """Requests that test for a cut are added to `exchanges`, since they cost tokens too."""

        async def send_test(test: dict[str, Any]) -> Reply:
            counted = replace(await self._server.reply_to(test), text="", reasoning="")
            parameters = dialect.limited_to(1).parameters()
            exchanges.append(Exchange(test["messages"][-1]["content"], parameters, counted, ONLY_A_TEST))
            return counted

        reply = await self._server.reply_to(body)
        self._accepted.add(dialect)
        is_at_limit = reply.is_cut and (reply.reply_tokens or 0) >= dialect.reply_tokens
        # A shorter reply may yet fit, so only the prompt is judged. A cut one must not get a higher limit of tokens.
        judged = replace(reply, is_cut=False, reply_tokens=0) if is_at_limit else reply
        if await self._cuts.was_cut(body, judged, send_test):
            # The model's words are dropped, since it wrote them without the start of the prompt.
            said = f"The server read {reply.prompt_tokens:,} tokens, and had no room for all the prompt and the reply."
            raise _PromptCut(replace(reply, text=said, reasoning=""))
        return reply

    def _after_rejection(self, dialect: Dialect, rejected: Rejected) -> Dialect:
        # Once the server has taken a dialect, a rejection is about the message.
        changed = dialect if dialect in self._accepted or rejected.is_filtered else dialect.after_rejection(rejected)
        # The tokens that were added for reasoning may be what does not fit.
        may_be_the_limit = rejected.is_too_long or not (rejected.is_filtered or dialect in self._accepted)
        if changed == dialect and may_be_the_limit and dialect.reply_tokens > self._first_reply_tokens:
            return dialect.limited_to(max(dialect.reply_tokens // 2, self._first_reply_tokens))
        return changed

    def _adapts(self, used: Dialect, changed: Dialect) -> bool:
        """Take up a change. Return whether the next request would differ from the one that was sent."""
        if self._dialect == used:
            self._dialect = changed
        return self._dialect != used


class _PromptCut(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def _data_of(reply: Reply, schema: PortableSchema) -> dict[str, Any]:
    if reply.is_refused:
        raise InvalidAnswer("The model refused.")
    if reply.is_cut:
        raise InvalidAnswer(REPLY_CUT)
    try:
        # LM Studio gives a reasoning model's whole answer as its reasoning.
        data: dict[str, Any] = schema.restored(json_in(reply.text.strip() or reply.reasoning))
    except RecursionError:
        raise InvalidAnswer("The reply is nested too deeply.") from None
    return data
