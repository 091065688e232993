"""Logs and metrics. The dashboard and the alarms in template.yaml read these names."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from aws_lambda_powertools import Logger, single_metric
from aws_lambda_powertools.metrics import MetricUnit

from mergemend.text.plain import redact

logger = Logger(service="mergemend")


class Crashed(Exception):
    """The state machine retries on this name."""


def measure(name: str, value: float = 1, unit: MetricUnit = MetricUnit.Count, **dimensions: str) -> None:
    with single_metric(name=name, unit=unit, value=value) as metric:
        for dimension, text in dimensions.items():
            metric.add_dimension(dimension, text)


@contextmanager
def redacting_crashes() -> Iterator[None]:
    """An exception's text reaches the log and the execution's history."""
    try:
        yield
    except Exception as error:
        logger.error("crashed", traceback=redact(traceback.format_exc()))
        raise Crashed(redact(f"{type(error).__name__}: {error}")[:1_000]) from None
