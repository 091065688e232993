"""moto, set to execute state machines, and spared the work that it would repeat for every execution and state."""

import logging
from functools import cache
from typing import Any
from wsgiref.types import WSGIApplication

from werkzeug.test import Client

from mergemend.local.application import REGION


def start() -> WSGIApplication:
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

    logging.getLogger("moto").setLevel(logging.CRITICAL)
    application = DomainDispatcherApplication(create_backend_app)
    Client(application).post("/moto-api/config", json={"stepfunctions": {"execute_state_machine": True}})
    _reuse_clients()
    _reuse_syntax_trees()
    return application


def _reuse_clients() -> None:
    """It makes a new Lambda client for every state."""
    from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
    from moto.stepfunctions.parser.asl.utils.boto_client import boto_client_for

    client = boto_client_for(REGION, "lambda")
    vars(lambda_eval_utils)["boto_client_for"] = lambda **_: client


@cache
def _reuse_syntax_trees() -> None:
    """It parses the definition for every execution. Each still gets a program of its own, so they share no state."""
    from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser
    from moto.stepfunctions.parser.asl.parse.preprocessor import Preprocessor

    parse_once = cache(AmazonStateLanguageParser.parse)

    def parse(definition: str) -> Any:
        tree = parse_once(definition)[1]
        return Preprocessor().visit(tree), tree

    AmazonStateLanguageParser.parse = staticmethod(parse)  # type: ignore[method-assign]
