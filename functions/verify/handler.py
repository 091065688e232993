from mergemend.hosts.aws.handlers import handler_for

handler = handler_for("verify")
