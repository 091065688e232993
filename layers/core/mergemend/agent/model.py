"""One request to a model, with back-off, and with every failure turned into its cause."""

import asyncio
import os
import re
import time
from collections.abc import Sequence
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from mergemend.agent.session import OutOfTime, Session
from mergemend.outcomes import Outcome, Stop
from mergemend.text.plain import code, shorten

_TRIES = 4
_LONGEST_WAIT_SECONDS = 60
_REQUEST_SECONDS = 300
_MOST_OUTPUT_TOKENS = 8_000
# llama.cpp, DashScope and Gemini word an overflow in ways that pydantic-ai does not know.
_OVERFLOW = re.compile(
    r"(?i)exceed_context_size|range of input length|input token count|context.length|(input|prompt) is too long"
)


class Overflow(Exception):
    """The request or the reply does not fit. A smaller request might."""


class Client:
    """A connection to one model. What it uses is counted against the session's budget."""

    def __init__(self, name: str, session: Session) -> None:
        self.name = name
        self.session = session
        self._runner = asyncio.Runner()
        self._model = _connect(name)

    def close(self) -> None:
        self._runner.close()

    def ask(self, messages: Sequence[ModelMessage], tools: list[ToolDefinition], size: int) -> ModelResponse:
        """The model's reply to a request of `size` bytes. Raises Overflow or Stop."""
        session = self.session
        if size // 3 > session.config.context_tokens:
            raise Overflow
        estimated_tokens = size // 4
        session.begin_request(estimated_tokens)
        response = self._with_retries(messages, tools)
        input_tokens = response.usage.input_tokens
        # A server that reports no usage must not get round the token budget.
        session.spend(input_tokens or estimated_tokens, response.usage.output_tokens)
        # Some servers cut a long prompt and answer anyway. No tokeniser averages ten bytes a token.
        prompt_was_cut = 1024 <= input_tokens < size // 10
        if response.finish_reason == "length" or prompt_was_cut:
            raise Overflow
        return response

    def _with_retries(self, messages: Sequence[ModelMessage], tools: list[ToolDefinition]) -> ModelResponse:
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._runner.run(self._request(messages, tools))
            except TimeoutError:
                raise OutOfTime(self.session.budget.seconds) from None
            except exceptions.OutputTokenLimitExceeded:
                raise Overflow from None
            except (exceptions.AgentRunError, exceptions.UserError) as error:
                self.session.record("model", "error", str(error))
                if isinstance(error, exceptions.ModelContextWindowExceededError) or _OVERFLOW.search(str(error)):
                    raise Overflow from None
                wait = _wait(error, attempt)
                if wait is None or wait >= self.session.seconds_left():
                    raise Stop(Outcome.INFRA, self.session.redacted(_cause(self.name, error))) from None
                time.sleep(wait)

    async def _request(self, messages: Sequence[ModelMessage], tools: list[ToolDefinition]) -> ModelResponse:
        # Text stays allowed, so `tool_choice` is "auto". Some servers refuse "required".
        parameters = ModelRequestParameters(function_tools=tools, allow_text_output=True)
        most = min(_MOST_OUTPUT_TOKENS, self.session.config.context_tokens // 4)
        async with asyncio.timeout(self.session.seconds_left()):
            return await model_request(
                self._model, messages, model_request_parameters=parameters, model_settings={"max_tokens": most}
            )


def _connect(name: str) -> Model[Any]:
    """The model that `PROVIDER:ID` names.

    The SDKs' own retries are off, so that every try is counted against the run's time.
    """
    provider, _, model = name.partition(":")
    if provider.lower() == "openai":
        return _openai(name, model)
    return _bedrock(name, model)


def _openai(name: str, model: str) -> Model[Any]:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    url = os.environ.get("OPENAI_BASE_URL", "").strip()
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not url and not key:
        raise Stop(Outcome.INFRA, f"{code(name)} needs `OPENAI_API_KEY`, or `OPENAI_BASE_URL` for another server.")
    url = url or "https://api.openai.com/v1"
    client = AsyncOpenAI(base_url=url, api_key=key or "none", max_retries=0, timeout=_REQUEST_SECONDS)
    return OpenAIChatModel(model, provider=OpenAIProvider(openai_client=client))


def _bedrock(name: str, model: str) -> Model[Any]:
    import boto3
    from botocore.config import Config
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    aws = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
    if not aws.region_name:
        raise Stop(Outcome.INFRA, f"{code(name)} needs an AWS region. Set `AWS_REGION`.")
    if not os.environ.get("AWS_BEARER_TOKEN_BEDROCK") and not aws.get_credentials():
        raise Stop(Outcome.INFRA, f"{code(name)} needs AWS credentials, and there are none.")
    config = Config(retries={"total_max_attempts": 1}, read_timeout=_REQUEST_SECONDS)
    client = aws.client("bedrock-runtime", config=config)
    return BedrockConverseModel(model, provider=BedrockProvider(bedrock_client=client))


def _wait(error: Exception, attempt: int) -> float | None:
    """How long to wait before the next try, or None if there should be none."""
    backoff = 0.5 * 2.0 ** (attempt - 1)
    if attempt >= _TRIES or isinstance(error, exceptions.ModelQuotaExceededError):
        return None
    if not isinstance(error, exceptions.ModelHTTPError):
        return backoff if isinstance(error, exceptions.ModelConnectionError) else None
    if error.status_code not in (408, 429) and error.status_code < 500:
        return None
    headers = {name.lower(): value for name, value in (error.headers or {}).items()}
    retry_after = headers.get("retry-after", "")
    if retry_after.isdecimal():
        return min(int(retry_after), _LONGEST_WAIT_SECONDS)
    is_rate_limited = error.status_code == 429
    return backoff * 8 if is_rate_limited else backoff


def _cause(name: str, error: Exception) -> str:
    """The reason, for a person, why a request to the model failed."""
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    if status in (401, 403):
        what = f"refused the credentials (HTTP {status}). Check the key, or the role's access to the model"
    elif status == 404 or isinstance(error, exceptions.ModelNotFoundError):
        what = f"does not know that model (HTTP {status}). Check its name"
    elif isinstance(error, exceptions.ModelConnectionError):
        what = "could not be reached"
    else:
        what = f"answered HTTP {status}" if status else "gave an answer that could not be read"
    said = str(error.body if isinstance(error, exceptions.ModelHTTPError) else error)
    return f"The server of {code(name)} {what}: {code(shorten(said, 300))}"
