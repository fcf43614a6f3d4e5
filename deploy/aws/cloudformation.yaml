AWSTemplateFormatVersion: "2010-09-09"
Description: What a Sawmill server needs in one AWS account and region. All the region's clusters share it.

Parameters:
  NodeRoleArns:
    Type: CommaDelimitedList
    AllowedPattern: arn:[a-z-]+:iam::\d{12}:role/.+
    ConstraintDescription: must be role ARNs, such as arn:aws:iam::111122223333:role/KarpenterNodeRole-*
    Description: The roles that nodes may be given. An ARN may have wildcards.
  ImageParameters:
    Type: String
    Default: /sawmill/images/*
    AllowedPattern: /.+
    Description: Your own SSM parameters that may name images. AWS's public ones are always allowed.
  NodeGroups:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether to make the policy for rolling and scaling Auto Scaling groups.
  AssumableRoleArns:
    Type: CommaDelimitedList
    Default: ""
    Description: The roles that the server's config names under assumeRole, if any.

Conditions:
  HasNodeGroups: !Equals [!Ref NodeGroups, "true"]
  AssumesRoles: !Not [!Equals [!Join ["", !Ref AssumableRoleArns], ""]]

Resources:
  # The server tags all that it makes in EC2 with a cluster and a NodeClass, and may change nothing that lacks them.
  # Which cluster may touch what is the server's own check.
  ServerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets a Sawmill server provision nodes.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: ReadEC2
            Effect: Allow
            Action:
              - ec2:DescribeCapacityReservations
              - ec2:DescribeFleets
              - ec2:DescribeImages
              - ec2:DescribeInstances
              - ec2:DescribeInstanceStatus
              - ec2:DescribeInstanceTypeOfferings
              - ec2:DescribeInstanceTypes
              - ec2:DescribeLaunchTemplates
              - ec2:DescribePlacementGroups
              - ec2:DescribeSecurityGroups
              - ec2:DescribeSnapshots
              - ec2:DescribeSpotPriceHistory
              - ec2:DescribeSubnets
            Resource: "*"
            Condition:
              StringEquals: {aws:RequestedRegion: !Ref AWS::Region}
          # Another account may own these and share them.
          - Sid: LaunchWithSelected
            Effect: Allow
            Action: [ec2:CreateFleet, ec2:RunInstances]
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:capacity-reservation/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:placement-group/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:security-group/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:subnet/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}::image/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}::snapshot/*
          - Sid: LaunchTagged
            Effect: Allow
            Action: [ec2:CreateFleet, ec2:RunInstances]
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:fleet/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:spot-instances-request/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:volume/*
            Condition:
              "Null": {aws:RequestTag/eks:eks-cluster-name: "false", aws:RequestTag/karpenter.k8s.aws/ec2nodeclass: "false"}
          - Sid: CreateTaggedTemplates
            Effect: Allow
            Action: [ec2:CreateLaunchTemplate]
            Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:launch-template/*
            Condition:
              "Null": {aws:RequestTag/eks:eks-cluster-name: "false", aws:RequestTag/karpenter.k8s.aws/ec2nodeclass: "false"}
          - Sid: TagAtCreation
            Effect: Allow
            Action: [ec2:CreateTags]
            Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:*/*
            Condition:
              StringEquals:
                ec2:CreateAction: [CreateFleet, CreateLaunchTemplate, RunInstances]
          - Sid: UseOwnTemplates
            Effect: Allow
            Action: [ec2:CreateFleet, ec2:RunInstances, ec2:DeleteLaunchTemplate]
            Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:launch-template/*
            Condition:
              "Null": {aws:ResourceTag/eks:eks-cluster-name: "false", aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass: "false"}
          - Sid: EndOwnInstances
            Effect: Allow
            Action: [ec2:RebootInstances, ec2:TerminateInstances]
            Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
            Condition:
              "Null": {aws:ResourceTag/eks:eks-cluster-name: "false", aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass: "false"}
          - Sid: NameOwnInstances
            Effect: Allow
            Action: [ec2:CreateTags]
            Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
            Condition:
              "Null": {aws:ResourceTag/eks:eks-cluster-name: "false", aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass: "false"}
              ForAllValues:StringEquals:
                aws:TagKeys: [Name, karpenter.sh/nodeclaim, sawmill.dev/claim-uid]
          - Sid: PassNodeRoles
            Effect: Allow
            Action: [iam:PassRole]
            Resource: !Ref NodeRoleArns
            Condition:
              StringEquals:
                iam:PassedToService: [ec2.amazonaws.com, ec2.amazonaws.com.cn]
          - Sid: ManageOwnProfiles
            Effect: Allow
            Action:
              - iam:AddRoleToInstanceProfile
              - iam:CreateInstanceProfile
              - iam:DeleteInstanceProfile
              - iam:RemoveRoleFromInstanceProfile
              - iam:TagInstanceProfile
            Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/karpenter/${AWS::Region}/*
          # Older upstream releases made profiles without a path.
          - Sid: DeleteAdoptedProfiles
            Effect: Allow
            Action: [iam:DeleteInstanceProfile, iam:RemoveRoleFromInstanceProfile]
            Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*
            Condition:
              "Null": {aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass: "false"}
              StringEquals: {aws:ResourceTag/topology.kubernetes.io/region: !Ref AWS::Region}
          - Sid: ReadProfiles
            Effect: Allow
            Action: [iam:GetInstanceProfile, iam:ListInstanceProfiles]
            Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*
          # "sawmillctl doctor" simulates the policies of the server's role, which this template cannot name.
          - Sid: ReadRoles
            Effect: Allow
            Action: [iam:GetRole, iam:SimulatePrincipalPolicy]
            Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*
          - Sid: ReadKeys
            Effect: Allow
            Action: [kms:DescribeKey, kms:ListResourceTags]
            Resource: !Sub arn:${AWS::Partition}:kms:${AWS::Region}:*:key/*
          - Sid: ReadImageParameters
            Effect: Allow
            Action: [ssm:GetParameter, ssm:ListTagsForResource]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}::parameter/aws/service/*
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:*:parameter${ImageParameters}
          - Sid: ReadClusters
            Effect: Allow
            Action: [eks:DescribeCluster]
            Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/*
          - Sid: ReadPrices
            Effect: Allow
            Action: [pricing:GetProducts]
            Resource: "*"
          - Sid: ReadInterruptions
            Effect: Allow
            Action: [sqs:DeleteMessage, sqs:GetQueueUrl, sqs:ReceiveMessage]
            Resource: !GetAtt Queue.Arn

  NodeGroupPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasNodeGroups
    Properties:
      Description: Lets a Sawmill server roll and scale Auto Scaling groups.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Read
            Effect: Allow
            Action:
              - autoscaling:DescribeAutoScalingGroups
              - autoscaling:DescribeScalingActivities
              - ec2:DescribeLaunchTemplateVersions
              - elasticloadbalancing:DescribeInstanceHealth
              - elasticloadbalancing:DescribeTargetHealth
            Resource: "*"
            Condition:
              StringEquals: {aws:RequestedRegion: !Ref AWS::Region}
          - Sid: ResolveImageParameters
            Effect: Allow
            Action: [ssm:GetParameters]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}::parameter/aws/service/*
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:*:parameter${ImageParameters}
          - Sid: ChangeGroupsOfPools
            Effect: Allow
            Action:
              - autoscaling:CreateOrUpdateTags
              - autoscaling:DeleteTags
              - autoscaling:ResumeProcesses
              - autoscaling:SuspendProcesses
              - autoscaling:TerminateInstanceInAutoScalingGroup
              - autoscaling:UpdateAutoScalingGroup
            Resource: !Sub arn:${AWS::Partition}:autoscaling:${AWS::Region}:${AWS::AccountId}:autoScalingGroup:*:autoScalingGroupName/*
            Condition:
              "Null": {aws:ResourceTag/NodePool: "false"}
          - Sid: MoveNodesInLoadBalancers
            Effect: Allow
            Action:
              - elasticloadbalancing:DeregisterInstancesFromLoadBalancer
              - elasticloadbalancing:DeregisterTargets
              - elasticloadbalancing:RegisterInstancesWithLoadBalancer
              - elasticloadbalancing:RegisterTargets
            Resource:
              - !Sub arn:${AWS::Partition}:elasticloadbalancing:${AWS::Region}:${AWS::AccountId}:loadbalancer/*
              - !Sub arn:${AWS::Partition}:elasticloadbalancing:${AWS::Region}:${AWS::AccountId}:targetgroup/*

  AssumeRolePolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: AssumesRoles
    Properties:
      Description: Lets a Sawmill server reach its other accounts.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # A session from EKS Pod Identity has tags, which pass on to the assumed role's.
          - Sid: AssumeAccountRoles
            Effect: Allow
            Action: [sts:AssumeRole, sts:TagSession]
            Resource: !Ref AssumableRoleArns

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Ref AWS::StackName
      SqsManagedSseEnabled: true
      # A message stays until its cluster has acted on it, so it must outlast an outage of the server or a shim.
      MessageRetentionPeriod: 86400

  # Whoever can send to the queue can have nodes drained.
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: AcceptTheRules
            Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: [sqs:SendMessage]
            Resource: !GetAtt Queue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn: [!GetAtt WarningRule.Arn, !GetAtt StateRule.Arn, !GetAtt HealthRule.Arn]
          - Sid: DemandTLS
            Effect: Deny
            Principal: "*"
            Action: ["sqs:*"]
            Resource: !GetAtt Queue.Arn
            Condition:
              Bool: {aws:SecureTransport: "false"}

  WarningRule:
    Type: AWS::Events::Rule
    Properties:
      Targets: [{Id: sawmill, Arn: !GetAtt Queue.Arn}]
      EventPattern:
        source: [aws.ec2]
        detail-type:
          - EC2 Capacity Reservation Instance Interruption Warning
          - EC2 Instance Rebalance Recommendation
          - EC2 Spot Instance Interruption Warning

  StateRule:
    Type: AWS::Events::Rule
    Properties:
      Targets: [{Id: sawmill, Arn: !GetAtt Queue.Arn}]
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [stopping, stopped, shutting-down, terminated]

  HealthRule:
    Type: AWS::Events::Rule
    Properties:
      Targets: [{Id: sawmill, Arn: !GetAtt Queue.Arn}]
      EventPattern:
        source: [aws.health]
        detail-type: [AWS Health Event]
        detail:
          service: [EC2]
          eventTypeCategory: [scheduledChange]

Outputs:
  ServerPolicyArn:
    Description: Attach this to the server's role.
    Value: !Ref ServerPolicy
  NodeGroupPolicyArn:
    Condition: HasNodeGroups
    Description: Attach this too.
    Value: !Ref NodeGroupPolicy
  AssumeRolePolicyArn:
    Condition: AssumesRoles
    Description: Attach this to the role that the server's pods sign in as.
    Value: !Ref AssumeRolePolicy
  InterruptionQueue:
    Description: The account's interruptionQueue in the server's config.
    Value: !GetAtt Queue.QueueName
