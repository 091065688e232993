from mergemend.stages.handlers import stage
from mergemend.stages.lock import lock

handler = stage("lock", lock)
