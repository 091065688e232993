from mergemend.chain.states import State
from mergemend.hosts.aws.handlers import handler_for

handler = handler_for("unlock", to_close=[State.UNLOCK])
