# Running clusters hold these values. Before you change or remove one, read docs/releases.md.
accountID: 69e7d79d78ec99316365cfd2e7e808aac450ea18ac5591a517e0a8e348408578/us-west-2
claimAnnotations:
  atLaunch:
    karpenter.k8s.aws/ec2nodeclass-hash: b0f26bde887c54936769bba701873406
    karpenter.k8s.aws/ec2nodeclass-hash-version: sawmill-v1
    karpenter.k8s.aws/instance-profile-name: blue_1369625870920967304
  onceRegistered:
    compatibility.karpenter.k8s.aws/cluster-name-tagged: "true"
    karpenter.k8s.aws/tagged: "true"
finalizer: karpenter.k8s.aws/termination
fleetTags:
  fleet:
    eks:eks-cluster-name: blue
    karpenter.k8s.aws/ec2nodeclass: default
    karpenter.sh/nodepool: default
    kubernetes.io/cluster/blue: owned
    team: web
  instance:
    eks:eks-cluster-name: blue
    karpenter.k8s.aws/ec2nodeclass: default
    karpenter.sh/nodepool: default
    kubernetes.io/cluster/blue: owned
    sawmill.dev/claim-uid: uid-web-x7k2p
    sawmill.dev/launcher: shim
    sawmill.dev/nodeclass-hash: sawmill-v1:b0f26bde887c54936769bba701873406
    team: web
  volume:
    eks:eks-cluster-name: blue
    karpenter.k8s.aws/ec2nodeclass: default
    karpenter.sh/nodepool: default
    kubernetes.io/cluster/blue: owned
    team: web
instanceProfile:
  name: blue_1369625870920967304
  path: /karpenter/us-west-2/blue/class-uid/
  tags:
    eks:eks-cluster-name: blue
    karpenter.k8s.aws/ec2nodeclass: default
    kubernetes.io/cluster/blue: owned
    team: web
    topology.kubernetes.io/region: us-west-2
instanceTags:
  Name: node-1
  eks:eks-cluster-name: blue
  karpenter.k8s.aws/ec2nodeclass: default
  karpenter.sh/nodeclaim: web-x7k2p
  karpenter.sh/nodepool: default
  kubernetes.io/cluster/blue: owned
  sawmill.dev/claim-uid: uid-web-x7k2p
  sawmill.dev/from-template: "true"
  sawmill.dev/launcher: shim
  sawmill.dev/nodeclass-hash: sawmill-v1:b0f26bde887c54936769bba701873406
  team: web
launchTemplate:
  name: karpenter.k8s.aws/15697376471829955835
  tags:
    eks:eks-cluster-name: blue
    karpenter.k8s.aws/ec2nodeclass: default
    karpenter.sh/nodepool: default
    kubernetes.io/cluster/blue: owned
    team: web
