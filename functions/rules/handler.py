from mergemend.stages.handlers import stage

handler = stage("rules")
