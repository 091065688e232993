"""Logs and metrics. The dashboard and the alarms in template.yaml read these names."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from aws_lambda_powertools import Logger, single_metric
from aws_lambda_powertools.metrics import MetricUnit

from mergemend.text.plain import redact

logger = Logger(service="mergemend")


class CloudWatch:
    def warn(self, message: str, reason: str) -> None:
        logger.warning(message, reason=reason)

    def measure(self, name: str, value: float = 1, **dimensions: str) -> None:
        _emit(name, value, MetricUnit.Count, dimensions)


def measure_stage(function: str, seconds: float) -> None:
    _emit("StageSeconds", seconds, MetricUnit.Seconds, {"stage": function})


def _emit(name: str, value: float, unit: MetricUnit, dimensions: dict[str, str]) -> None:
    with single_metric(name=name, unit=unit, value=value) as metric:
        for dimension, text in dimensions.items():
            metric.add_dimension(dimension, text)


class Crashed(Exception):
    """The state machine retries on this name."""


@contextmanager
def redacting_crashes() -> Iterator[None]:
    """Raise any exception as Crashed, and redact its text, which reaches the log and the execution's history."""
    try:
        yield
    except Exception as error:
        logger.error("crashed", traceback=redact(traceback.format_exc()))
        raise Crashed(redact(f"{type(error).__name__}: {error}")[:1_000]) from None
