from mergemend.hosts.aws import webhook

handler = webhook.handler
