from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from mergemend.chain.telemetry import redacting_crashes
from mergemend.stages.tokens import answer


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    with redacting_crashes():
        return answer(event, context.invoked_function_arn)
