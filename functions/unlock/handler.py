from mergemend.stages.handlers import stage
from mergemend.stages.unlock import unlock

handler = stage("unlock", unlock)
