AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: mergemend resolves merge conflicts on pull requests, and verifies each merge before it is pushed.

Parameters:
  AllowedRepositories:
    Type: String
    MinLength: 3
    Description: The repositories that mergemend serves, separated by commas, such as "acme/*, gitlab:group/*".
  Handle:
    Type: String
    Default: mergemend
    AllowedPattern: '@?[\w.-]+(\[bot\])?'
    Description: The name that a command starts with.
  GitHubUrl:
    Type: String
    Default: https://github.com
    AllowedPattern: https://[^/]+/?
    Description: Change it for GitHub Enterprise Server.
  GitLabUrl:
    Type: String
    Default: https://gitlab.com
    AllowedPattern: https://[^/]+/?
    Description: Change it for a self-managed GitLab.
  AgentImage:
    Type: String
    Description: The agent's image, in the ECR repository STACK-agent. `make deploy` fills it in.
  Model:
    Type: String
    Default: ""
    AllowedPattern: ((bedrock|openai):\S+)?
    Description: bedrock:ID or openai:NAME. With no model and no AgentCommand, the rules run alone.
  EvaluatorModel:
    Type: String
    Default: ""
    AllowedPattern: ((bedrock|openai):\S+)?
    Description: The evaluator's model, if it is not the same.
  BedrockModelArns:
    Type: CommaDelimitedList
    Default: arn:*:bedrock:*::foundation-model/*,arn:*:bedrock:*:*:inference-profile/*
    Description: What the agent's role may invoke.
  OpenAiBaseUrl:
    Type: String
    Default: ""
    Description: The server of an openai model. Setting it also gives the task the key in ModelKeySecret.
  ModelKeyName:
    Type: String
    Default: OPENAI_API_KEY
    AllowedPattern: '[A-Za-z_]\w*'
    Description: The variable in which the task gets ModelKeySecret. Changing it also gives the task that key.
  AgentCommand:
    Type: String
    Default: ""
    Description: An external agent, which has to be in the image.
  EvaluatorCommand:
    Type: String
    Default: ""
    Description: An external evaluator, which has to be in the image.
  AgentEnv:
    Type: String
    Default: ""
    Description: The names of the variables that external commands get, separated by commas.
  AllowChecks:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether /fix runs a repository's setup and checks. They run code that a model wrote, inside the task.
  ContextTokens: {Type: Number, Default: 64000, MinValue: 4000, Description: The model's context window.}
  MaxRequests: {Type: Number, Default: 40, MinValue: 1, Description: Model requests in a run.}
  MaxTokens: {Type: Number, Default: 1000000, MinValue: 1, Description: Model tokens in a run.}
  MaxSeconds: {Type: Number, Default: 1800, MinValue: 1, MaxValue: 3000, Description: The agent's time in a run.}
  MaxTasks: {Type: Number, Default: 5, MinValue: 1, MaxValue: 100, Description: Agent tasks at once.}
  MaxDailyModelRuns: {Type: Number, Default: 50, MinValue: 1, MaxValue: 2000, Description: For each repository.}
  MaxRepositoryMegabytes: {Type: Number, Default: 5000, MinValue: 1, Description: As the forge reports the size.}
  MaxFetchSeconds: {Type: Number, Default: 600, MinValue: 1, MaxValue: 700, Description: For one run's fetch.}
  ArtifactDays: {Type: Number, Default: 30, MinValue: 1, MaxValue: 365, Description: How long S3 keeps artifacts.}
  NetworkMode:
    Type: String
    Default: outbound
    AllowedValues: [outbound, isolated]
    Description: The agent's task has outbound HTTPS only, or no route to the internet at all.
  VpcId:
    Type: String
    Default: ""
    Description: Your own VPC. Without it the stack makes one.
  SubnetIds:
    Type: String
    Default: ""
    AllowedPattern: (subnet-\w+(,subnet-\w+)*)?
    Description: Subnets of your own VPC, separated by commas.
  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarm topic.

Rules:
  OwnVpcNeedsSubnets:
    RuleCondition: !Not [!Equals [!Ref VpcId, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SubnetIds, ""]]
        AssertDescription: With VpcId, give SubnetIds too.

Conditions:
  HasAgent: !Not [!And [!Equals [!Ref Model, ""], !Equals [!Ref AgentCommand, ""]]]
  HasModelKey: !Not [!And [!Equals [!Ref OpenAiBaseUrl, ""], !Equals [!Ref ModelKeyName, OPENAI_API_KEY]]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  IsIsolated: !Equals [!Ref NetworkMode, isolated]
  MakesVpc: !Equals [!Ref VpcId, ""]
  MakesOpenVpc: !And [!Condition MakesVpc, !Not [!Condition IsIsolated]]
  MakesIsolatedVpc: !And [!Condition MakesVpc, !Condition IsIsolated]
  MakesSecretsEndpoint: !And [!Condition MakesIsolatedVpc, !Condition HasModelKey]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [x86_64]
    Handler: handler.handler
    MemorySize: 1024
    # Room for two minutes of a forge's rate limit.
    Timeout: 300
    Layers: [!Ref CoreLayer]
    LoggingConfig: {LogGroup: !Ref Logs}
    Environment:
      Variables:
        POWERTOOLS_METRICS_NAMESPACE: !Sub mergemend/${AWS::StackName}
        # Empty, which the SDK ignores. `sam local` can set only the variables that are declared.
        AWS_ENDPOINT_URL: ""

Resources:
  # Storage and secrets

  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      LifecycleConfiguration:
        Rules:
          - {Id: artifacts, Status: Enabled, ExpirationInDays: !Ref ArtifactDays}
          # The copies of repositories are most of the bytes, and a rerun fetches its own.
          - {Id: inputs, Status: Enabled, Prefix: input/, ExpirationInDays: 1}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  Table:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      KeySchema: [{AttributeName: id, KeyType: HASH}]
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}

  # CloudFormation would overwrite a value that the template gave, so each secret starts as a generated one.
  ForgeSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: mergemend's forge credentials. `mergemend setup` fills them in.
      GenerateSecretString: {SecretStringTemplate: '{"version": 1}', GenerateStringKey: placeholder}

  WebhookSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: What webhook deliveries are signed with.
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  GitLabWebhookSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The secret token, or the signing token, of GitLab's webhook.
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  ModelKeySecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The key of an OpenAI-compatible server, or of an external agent.
      GenerateSecretString: {ExcludePunctuation: true}

  Logs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: 30}

  # Functions. SAM makes each a role of its own, from its Policies.

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile, BuildArchitecture: x86_64}
    Properties: {ContentUri: layers/core, CompatibleRuntimes: [python3.13], RetentionPolicy: Delete}

  GitLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile, BuildArchitecture: x86_64}
    Properties: {ContentUri: layers/git, CompatibleRuntimes: [python3.13], RetentionPolicy: Delete}

  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      DefaultRouteSettings: {ThrottlingBurstLimit: 200, ThrottlingRateLimit: 100}
      AccessLogSettings:
        DestinationArn: !GetAtt Logs.Arn
        Format: '{"request":"$context.requestId","route":"$context.routeKey","status":"$context.status"}'

  WebhookFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/webhook
      # A forge waits ten seconds, and a cold start is quickest with a whole core.
      Timeout: 10
      MemorySize: 1769
      Events:
        Delivery: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/webhook/{forge}"}}
      Environment:
        Variables:
          MERGEMEND_HANDLE: !Ref Handle
          MERGEMEND_WEBHOOK_SECRET: !Ref WebhookSecret
          MERGEMEND_GITLAB_WEBHOOK_SECRET: !Ref GitLabWebhookSecret
          MERGEMEND_STATE_MACHINE: !Ref StateMachine
      Policies:
        - Statement:
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: [!Ref WebhookSecret, !Ref GitLabWebhookSecret]
            - {Effect: Allow, Action: states:StartExecution, Resource: !Ref StateMachine}

  TokensFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/tokens
      Timeout: 180
      Environment:
        Variables:
          MERGEMEND_ALLOWED_REPOSITORIES: !Ref AllowedRepositories
          MERGEMEND_FORGE_SECRET: !Ref ForgeSecret
          MERGEMEND_GITHUB_URL: !Ref GitHubUrl
          MERGEMEND_GITLAB_URL: !Ref GitLabUrl
      Policies:
        - Statement:
            - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ForgeSecret}

  ReadTokens:
    Type: AWS::Lambda::Alias
    Properties: {Name: read, FunctionName: !Ref TokensFunction, FunctionVersion: $LATEST}

  CommentTokens:
    Type: AWS::Lambda::Alias
    Properties: {Name: comment, FunctionName: !Ref TokensFunction, FunctionVersion: $LATEST}

  WriteTokens:
    Type: AWS::Lambda::Alias
    Properties: {Name: write, FunctionName: !Ref TokensFunction, FunctionVersion: $LATEST}

  AuthorizeFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/authorize
      Environment:
        Variables:
          MERGEMEND_ALLOWED_REPOSITORIES: !Ref AllowedRepositories
          MERGEMEND_TOKENS_ALIAS: !Ref CommentTokens
      Policies:
        - Statement:
            - {Effect: Allow, Action: lambda:InvokeFunction, Resource: !Ref CommentTokens}

  LockFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/lock
      Environment:
        Variables:
          MERGEMEND_TABLE: !Ref Table
          MERGEMEND_MAX_TASKS: !Ref MaxTasks
          MERGEMEND_MAX_DAILY_MODEL_RUNS: !Ref MaxDailyModelRuns
      Policies:
        - Statement:
            - {Effect: Allow, Action: [dynamodb:GetItem, dynamodb:UpdateItem], Resource: !GetAtt Table.Arn}

  PrepareFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/prepare
      Layers: [!Ref GitLayer]
      Timeout: 900
      MemorySize: 1769
      EphemeralStorage: {Size: 10240}
      Environment:
        Variables:
          MERGEMEND_BUCKET: !Ref Bucket
          MERGEMEND_TOKENS_ALIAS: !Ref ReadTokens
          MERGEMEND_HAS_AGENT: !If [HasAgent, "true", "false"]
          MERGEMEND_MAX_REPOSITORY_MEGABYTES: !Ref MaxRepositoryMegabytes
          MERGEMEND_MAX_FETCH_SECONDS: !Ref MaxFetchSeconds
      Policies:
        - Statement:
            - {Effect: Allow, Action: lambda:InvokeFunction, Resource: !Ref ReadTokens}
            - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/input/*"}

  # Without s3:ListBucket, S3 answers 403 for a key that is missing.
  RulesFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/rules
      Layers: [!Ref GitLayer]
      Timeout: 600
      MemorySize: 1769
      EphemeralStorage: {Size: 10240}
      Environment:
        Variables:
          MERGEMEND_BUCKET: !Ref Bucket
          MERGEMEND_HAS_AGENT: !If [HasAgent, "true", "false"]
      Policies:
        - Statement:
            - Effect: Allow
              Action: s3:GetObject
              Resource: [!Sub "${Bucket.Arn}/input/*", !Sub "${Bucket.Arn}/resolutions/*"]
            - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/rules/*"}
            - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}

  # A presigned URL has its signer's rights, so these are also all that the agent's task can reach.
  DispatchFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/dispatch
      Environment:
        Variables:
          MERGEMEND_BUCKET: !Ref Bucket
      Policies:
        - Statement:
            - Effect: Allow
              Action: s3:GetObject
              Resource:
                - !Sub ${Bucket.Arn}/input/*
                - !Sub ${Bucket.Arn}/rules/*
                - !Sub ${Bucket.Arn}/agent/*/manifest.json
            - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Bucket.Arn}/agent/*"}

  VerifyFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/verify
      Layers: [!Ref GitLayer]
      Timeout: 600
      MemorySize: 1769
      EphemeralStorage: {Size: 10240}
      Environment:
        Variables:
          MERGEMEND_BUCKET: !Ref Bucket
      Policies:
        - Statement:
            - Effect: Allow
              Action: s3:GetObject
              Resource: [!Sub "${Bucket.Arn}/input/*", !Sub "${Bucket.Arn}/rules/*", !Sub "${Bucket.Arn}/agent/*"]
            - Effect: Allow
              Action: s3:PutObject
              Resource: [!Sub "${Bucket.Arn}/verified/*", !Sub "${Bucket.Arn}/resolutions/*"]
            - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}

  PublishFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/publish
      Timeout: 600
      EphemeralStorage: {Size: 10240}
      Environment:
        Variables:
          MERGEMEND_BUCKET: !Ref Bucket
          MERGEMEND_TOKENS_ALIAS: !Ref WriteTokens
      Policies:
        - Statement:
            - {Effect: Allow, Action: lambda:InvokeFunction, Resource: !Ref WriteTokens}
            - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/verified/*"}
            - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}

  # Unlock is updated first: it is what has a run answered whose report met an update halfway.
  ReportFunction:
    Type: AWS::Serverless::Function
    DependsOn: UnlockFunction
    Properties:
      CodeUri: functions/report
      Environment:
        Variables:
          MERGEMEND_ALLOWED_REPOSITORIES: !Ref AllowedRepositories
          MERGEMEND_BUCKET: !Ref Bucket
          MERGEMEND_HANDLE: !Ref Handle
          MERGEMEND_TOKENS_ALIAS: !Ref CommentTokens
      Policies:
        - Statement:
            - {Effect: Allow, Action: lambda:InvokeFunction, Resource: !Ref CommentTokens}
            - {Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Bucket.Arn}/verified/*"}
            - {Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn}

  UnlockFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/unlock
      Environment:
        Variables:
          MERGEMEND_TABLE: !Ref Table
      Policies:
        - Statement:
            - {Effect: Allow, Action: dynamodb:UpdateItem, Resource: !GetAtt Table.Arn}

  # The state machine

  StateMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      DefinitionUri: statemachine/mergemend.asl.json
      DefinitionSubstitutions:
        AuthorizeFunction: !GetAtt AuthorizeFunction.Arn
        LockFunction: !GetAtt LockFunction.Arn
        PrepareFunction: !GetAtt PrepareFunction.Arn
        RulesFunction: !GetAtt RulesFunction.Arn
        DispatchFunction: !GetAtt DispatchFunction.Arn
        VerifyFunction: !GetAtt VerifyFunction.Arn
        PublishFunction: !GetAtt PublishFunction.Arn
        ReportFunction: !GetAtt ReportFunction.Arn
        UnlockFunction: !GetAtt UnlockFunction.Arn
        Cluster: !GetAtt Cluster.Arn
        AgentTask: !Ref AgentTask
        SecurityGroup: !GetAtt AgentSecurityGroup.GroupId
        AssignPublicIp: !If [IsIsolated, DISABLED, ENABLED]
        Subnets: !If
          - MakesVpc
          - !If [MakesOpenVpc, !Sub "${FirstSubnet},${SecondSubnet}", !Ref FirstSubnet]
          - !Ref SubnetIds
      Policies:
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource:
                - !GetAtt AuthorizeFunction.Arn
                - !GetAtt LockFunction.Arn
                - !GetAtt PrepareFunction.Arn
                - !GetAtt RulesFunction.Arn
                - !GetAtt DispatchFunction.Arn
                - !GetAtt VerifyFunction.Arn
                - !GetAtt PublishFunction.Arn
                - !GetAtt ReportFunction.Arn
                - !GetAtt UnlockFunction.Arn
            # With any revision: a run that began before an update still names the one before.
            - Effect: Allow
              Action: ecs:RunTask
              Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task-definition/${AWS::StackName}-agent:*
            - Effect: Allow
              Action: [ecs:StopTask, ecs:DescribeTasks]
              Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/${Cluster}/*
            - {Effect: Allow, Action: iam:PassRole, Resource: [!GetAtt AgentRole.Arn, !GetAtt AgentStarterRole.Arn]}
            - Effect: Allow
              Action: [events:PutTargets, events:PutRule, events:DescribeRule]
              Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/StepFunctionsGetEventsForECSTaskRule

  # No catcher sees a timeout, a stop or a runtime error.
  AbruptEndings:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.states]
        detail-type: [Step Functions Execution Status Change]
        detail: {stateMachineArn: [!Ref StateMachine], status: [ABORTED, TIMED_OUT, FAILED]}
      Targets:
        - {Id: report, Arn: !GetAtt ReportFunction.Arn}
        - {Id: unlock, Arn: !GetAtt UnlockFunction.Arn}

  AbruptEndingsMayReport:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ReportFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt AbruptEndings.Arn

  AbruptEndingsMayUnlock:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref UnlockFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt AbruptEndings.Arn

  # The agent's task

  Cluster:
    Type: AWS::ECS::Cluster

  AgentTask:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: !Sub ${AWS::StackName}-agent
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      RuntimePlatform: {CpuArchitecture: X86_64, OperatingSystemFamily: LINUX}
      Cpu: "1024"
      Memory: "2048"
      TaskRoleArn: !GetAtt AgentRole.Arn
      ExecutionRoleArn: !GetAtt AgentStarterRole.Arn
      Volumes: [{Name: scratch}]
      ContainerDefinitions:
        - Name: agent
          Image: !Ref AgentImage
          User: "10001"
          ReadonlyRootFilesystem: true
          MountPoints: [{SourceVolume: scratch, ContainerPath: /scratch}]
          LinuxParameters: {InitProcessEnabled: true, Capabilities: {Drop: [ALL]}}
          Environment:
            - {Name: MERGEMEND_MODEL, Value: !Ref Model}
            - {Name: MERGEMEND_EVALUATOR_MODEL, Value: !Ref EvaluatorModel}
            - {Name: MERGEMEND_AGENT_COMMAND, Value: !Ref AgentCommand}
            - {Name: MERGEMEND_EVALUATOR_COMMAND, Value: !Ref EvaluatorCommand}
            - {Name: MERGEMEND_AGENT_ENV, Value: !Ref AgentEnv}
            - {Name: MERGEMEND_ALLOW_CHECKS, Value: !Ref AllowChecks}
            - {Name: MERGEMEND_CONTEXT_TOKENS, Value: !Ref ContextTokens}
            - {Name: MERGEMEND_MAX_REQUESTS, Value: !Ref MaxRequests}
            - {Name: MERGEMEND_MAX_TOKENS, Value: !Ref MaxTokens}
            - {Name: MERGEMEND_MAX_SECONDS, Value: !Ref MaxSeconds}
            - {Name: OPENAI_BASE_URL, Value: !Ref OpenAiBaseUrl}
          Secrets: !If [HasModelKey, [{Name: !Ref ModelKeyName, ValueFrom: !Ref ModelKeySecret}], !Ref AWS::NoValue]
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref Logs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: task}

  AgentRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}}
      Policies:
        - PolicyName: model
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: bedrock:InvokeModel, Resource: !Ref BedrockModelArns}

  # ECS uses this role to start the task. The task itself never has it.
  AgentStarterRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}}
      Policies:
        - PolicyName: start
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ecr:GetAuthorizationToken, Resource: "*"}
              - Effect: Allow
                Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
                Resource: !Sub arn:${AWS::Partition}:ecr:${AWS::Region}:${AWS::AccountId}:repository/${AWS::StackName}-agent
              - {Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt Logs.Arn}
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ModelKeySecret}

  # The task's network. The functions are in no VPC.

  AgentSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The agent of mergemend. Nothing comes in, and only HTTPS goes out.
      VpcId: !If [MakesVpc, !Ref Vpc, !Ref VpcId]
      SecurityGroupEgress:
        - {Description: HTTPS, IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0}

  Vpc:
    Type: AWS::EC2::VPC
    Condition: MakesVpc
    Properties: {CidrBlock: 10.77.0.0/22, EnableDnsSupport: true, EnableDnsHostnames: true}

  Routes:
    Type: AWS::EC2::RouteTable
    Condition: MakesVpc
    Properties: {VpcId: !Ref Vpc}

  FirstSubnet:
    Type: AWS::EC2::Subnet
    Condition: MakesVpc
    Properties: {VpcId: !Ref Vpc, CidrBlock: 10.77.0.0/24, AvailabilityZone: !Select [0, !GetAZs ""]}

  FirstSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: MakesVpc
    Properties: {SubnetId: !Ref FirstSubnet, RouteTableId: !Ref Routes}

  # An isolated network stays in one zone, because endpoints are paid for by the zone.
  SecondSubnet:
    Type: AWS::EC2::Subnet
    Condition: MakesOpenVpc
    Properties: {VpcId: !Ref Vpc, CidrBlock: 10.77.1.0/24, AvailabilityZone: !Select [1, !GetAZs ""]}

  SecondSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: MakesOpenVpc
    Properties: {SubnetId: !Ref SecondSubnet, RouteTableId: !Ref Routes}

  Gateway:
    Type: AWS::EC2::InternetGateway
    Condition: MakesOpenVpc

  GatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: MakesOpenVpc
    Properties: {VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway}

  InternetRoute:
    Type: AWS::EC2::Route
    Condition: MakesOpenVpc
    DependsOn: GatewayAttachment
    Properties: {RouteTableId: !Ref Routes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref Gateway}

  # Only this stack's bucket and ECR's own. Otherwise anyone's bucket would be a way out.
  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: MakesIsolatedVpc
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      RouteTableIds: [!Ref Routes]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: "*", Action: [s3:GetObject, s3:PutObject], Resource: !Sub "${Bucket.Arn}/*"}
          - Effect: Allow
            Principal: "*"
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::prod-${AWS::Region}-starport-layer-bucket/*

  EndpointSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: MakesIsolatedVpc
    Properties:
      GroupDescription: The endpoints that the agent of mergemend may call.
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {Description: HTTPS, IpProtocol: tcp, FromPort: 443, ToPort: 443, SourceSecurityGroupId: !Ref AgentSecurityGroup}

  EcrApiEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: MakesIsolatedVpc
    Properties:
      ServiceName: !Sub com.amazonaws.${AWS::Region}.ecr.api
      VpcId: !Ref Vpc
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref FirstSubnet]
      SecurityGroupIds: [!Ref EndpointSecurityGroup]
      PolicyDocument:
        Statement:
          - Effect: Allow
            Principal: "*"
            Action: ecr:*
            Resource: "*"
            Condition: {StringEquals: {aws:PrincipalAccount: !Ref AWS::AccountId}}

  EcrDockerEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: MakesIsolatedVpc
    Properties:
      ServiceName: !Sub com.amazonaws.${AWS::Region}.ecr.dkr
      VpcId: !Ref Vpc
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref FirstSubnet]
      SecurityGroupIds: [!Ref EndpointSecurityGroup]
      PolicyDocument:
        Statement:
          - Effect: Allow
            Principal: "*"
            Action: ecr:*
            Resource: "*"
            Condition: {StringEquals: {aws:PrincipalAccount: !Ref AWS::AccountId}}

  LogsEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: MakesIsolatedVpc
    Properties:
      ServiceName: !Sub com.amazonaws.${AWS::Region}.logs
      VpcId: !Ref Vpc
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref FirstSubnet]
      SecurityGroupIds: [!Ref EndpointSecurityGroup]
      PolicyDocument:
        Statement:
          - Effect: Allow
            Principal: "*"
            Action: logs:*
            Resource: "*"
            Condition: {StringEquals: {aws:PrincipalAccount: !Ref AWS::AccountId}}

  BedrockEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: MakesIsolatedVpc
    Properties:
      ServiceName: !Sub com.amazonaws.${AWS::Region}.bedrock-runtime
      VpcId: !Ref Vpc
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref FirstSubnet]
      SecurityGroupIds: [!Ref EndpointSecurityGroup]
      PolicyDocument:
        Statement:
          - Effect: Allow
            Principal: "*"
            Action: bedrock:*
            Resource: "*"
            Condition: {StringEquals: {aws:PrincipalAccount: !Ref AWS::AccountId}}

  SecretsEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: MakesSecretsEndpoint
    Properties:
      ServiceName: !Sub com.amazonaws.${AWS::Region}.secretsmanager
      VpcId: !Ref Vpc
      VpcEndpointType: Interface
      PrivateDnsEnabled: true
      SubnetIds: [!Ref FirstSubnet]
      SecurityGroupIds: [!Ref EndpointSecurityGroup]
      PolicyDocument:
        Statement:
          - Effect: Allow
            Principal: "*"
            Action: secretsmanager:*
            Resource: "*"
            Condition: {StringEquals: {aws:PrincipalAccount: !Ref AWS::AccountId}}

  # Watching it

  Alarms:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref Alarms, Protocol: email, Endpoint: !Ref AlarmEmail}

  InfraAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Three runs within an hour ended as `infra`. The cause of each Failed execution says what to do.
      Namespace: !Sub mergemend/${AWS::StackName}
      MetricName: Runs
      Dimensions: [{Name: outcome, Value: infra}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      Threshold: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  UnansweredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A request got no answer. A webhook failed and has to be redelivered, or no comment was posted.
      Metrics:
        - {Id: total, Expression: "FILL(refused, 0) + FILL(crashed, 0) + FILL(undelivered, 0)"}
        - Id: refused
          ReturnData: false
          MetricStat:
            {Stat: Sum, Period: 300, Metric: {Namespace: !Sub "mergemend/${AWS::StackName}", MetricName: Unanswered}}
        - Id: crashed
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 300
            Metric:
              {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref ReportFunction}]}
        - Id: undelivered
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 300
            Metric: {Namespace: AWS/ApiGateway, MetricName: 5xx, Dimensions: [{Name: ApiId, Value: !Ref Api}]}
      EvaluationPeriods: 1
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 12, "properties": {"title": "Runs by outcome", "region": "${AWS::Region}",
            "metrics": [[{"id": "runs",
              "expression": "SEARCH('{\"mergemend/${AWS::StackName}\",outcome} MetricName=\"Runs\"', 'Sum', 3600)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Seconds by stage, p90", "region": "${AWS::Region}",
            "metrics": [[{"id": "stages",
              "expression": "SEARCH('{\"mergemend/${AWS::StackName}\",stage} MetricName=\"StageSeconds\"', 'p90', 3600)"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Model tokens", "region": "${AWS::Region}",
            "stat": "Sum", "period": 3600, "metrics": [["mergemend/${AWS::StackName}", "Tokens"]]}},
          {"type": "alarm", "width": 12, "properties": {"alarms": ["${InfraAlarm.Arn}", "${UnansweredAlarm.Arn}"]}}
        ]}

Outputs:
  WebhookUrl:
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/webhook/github
  GitLabWebhookUrl:
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/webhook/gitlab
  StateMachine: {Value: !Ref StateMachine}
  Bucket: {Value: !Ref Bucket}
  Table: {Value: !Ref Table}
  ForgeSecret: {Value: !Ref ForgeSecret}
  WebhookSecret: {Value: !Ref WebhookSecret}
  GitLabWebhookSecret: {Value: !Ref GitLabWebhookSecret}
  ModelKeySecret: {Value: !Ref ModelKeySecret}
  LogGroup: {Value: !Ref Logs}
  AlarmTopic: {Value: !Ref Alarms}
