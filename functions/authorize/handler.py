from mergemend.stages.authorize import authorize
from mergemend.stages.handlers import stage

handler = stage("authorize", authorize)
