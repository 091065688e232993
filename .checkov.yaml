file: [template.yaml, functions/agent/Dockerfile]
framework: [cloudformation, dockerfile]
skip-download: true
quiet: true
compact: true
skip-check:
  # A customer-managed key costs $1 a month and a grant in every role. AWS's own keys encrypt all of these.
  - CKV_AWS_119 # the table
  - CKV_AWS_149 # the secrets
  - CKV_AWS_158 # the log group
  - CKV_AWS_173 # the functions' variables, which hold names and no secret
  # CloudWatch cannot publish to a topic that has the AWS-managed key, and an alarm holds nothing private.
  - CKV_AWS_26
  # Artifacts are written once and are meant to expire. Each stage logs its run, so access logs would add only cost.
  - CKV_AWS_21
  - CKV_AWS_18
  # The table holds leases and counters. A restored lease would do harm.
  - CKV_AWS_28
  # Reserved concurrency fails to deploy in a new account. The API is throttled, and MaxTasks caps the tasks.
  - CKV_AWS_115
  # The state machine calls the functions and catches their errors. A failure of Report also raises an alarm.
  - CKV_AWS_116
  # The functions reach only AWS and the forge. In a VPC they would need a NAT gateway.
  - CKV_AWS_117
  # Container Insights is paid for by the metric. A task lasts minutes, and its time is in the run's history.
  - CKV_AWS_65
  # The task runs once and serves nothing, so it has no health to check.
  - CKV_DOCKER_2
