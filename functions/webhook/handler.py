from typing import Any

from mergemend.stages.webhook import receive


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    return receive(event)
