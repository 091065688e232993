from mergemend.hosts.aws import tokens

handler = tokens.handler
