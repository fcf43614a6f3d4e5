# Running clusters hold these values. Before you change or remove one, read docs/releases.md.
accountID: public/22222222-2222-4222-8222-222222222222/eastus
claimAnnotations:
  aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p:
    karpenter.azure.com/aks-machine-resource-id: /subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/teal-rg/providers/Microsoft.ContainerService/managedClusters/teal/agentPools/aksmanagedap/machines/aaaaaaaaaaaaaaaaaaaaaasq52yo-x7k2p
    karpenter.azure.com/aksnodeclass-hash: 1dc478692036825bd8e5bce8dc0ace35
    karpenter.azure.com/aksnodeclass-hash-version: sawmill-v1
    karpenter.azure.com/in-place-update-hash: 0f7ad582756d92cb
  web-x7k2p:
    karpenter.azure.com/aks-machine-resource-id: /subscriptions/22222222-2222-4222-8222-222222222222/resourceGroups/teal-rg/providers/Microsoft.ContainerService/managedClusters/teal/agentPools/aksmanagedap/machines/web-x7k2p
    karpenter.azure.com/aksnodeclass-hash: 1dc478692036825bd8e5bce8dc0ace35
    karpenter.azure.com/aksnodeclass-hash-version: sawmill-v1
    karpenter.azure.com/in-place-update-hash: 0f7ad582756d92cb
finalizer: karpenter.azure.com/termination
machineTags:
  aaaaaaaaaaaaaaaaaaaaaasq52yo-x7k2p:
    compute.aks.billing: linux
    karpenter.azure.com_aksmachine_nodeclaim: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-uid: uid-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
  web-x7k2p:
    compute.aks.billing: linux
    karpenter.azure.com_aksmachine_nodeclaim: web-x7k2p
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-uid: uid-web-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
nicTags:
  aks-aksmanagedap-aaaaaaaaaaaaaaaaaaaaaasq52yo-x7k2p-30039059-vm:
    compute.aks.billing: linux
    karpenter.azure.com_aksmachine_nodeclaim: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-uid: uid-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
  aks-aksmanagedap-web-x7k2p-30039059-vm:
    compute.aks.billing: linux
    karpenter.azure.com_aksmachine_nodeclaim: web-x7k2p
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-uid: uid-web-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
vmTags:
  aks-aksmanagedap-aaaaaaaaaaaaaaaaaaaaaasq52yo-x7k2p-30039059-vm:
    compute.aks.billing: linux
    karpenter.azure.com_aksmachine_nodeclaim: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-uid: uid-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
  aks-aksmanagedap-web-x7k2p-30039059-vm:
    compute.aks.billing: linux
    karpenter.azure.com_aksmachine_nodeclaim: web-x7k2p
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-uid: uid-web-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
