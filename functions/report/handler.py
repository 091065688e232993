from mergemend.stages.handlers import stage
from mergemend.stages.report import report

handler = stage("report", report)
