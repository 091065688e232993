from mergemend.chain.states import State
from mergemend.hosts.aws.handlers import handler_for

handler = handler_for("report", to_close=[State.CONCLUDE, State.REPORT])
