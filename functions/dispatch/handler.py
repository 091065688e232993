from mergemend.stages.dispatch import dispatch
from mergemend.stages.handlers import stage

handler = stage("dispatch", dispatch)
