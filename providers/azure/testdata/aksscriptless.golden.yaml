# Running clusters hold these values. Before you change or remove one, read docs/releases.md.
accountID: public/22222222-2222-4222-8222-222222222222/eastus
claimAnnotations:
  aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p:
    karpenter.azure.com/aksnodeclass-hash: 1dc478692036825bd8e5bce8dc0ace35
    karpenter.azure.com/aksnodeclass-hash-version: sawmill-v1
    karpenter.azure.com/in-place-update-hash: cf9e6d72bdf997dd
  web-x7k2p:
    karpenter.azure.com/aksnodeclass-hash: 1dc478692036825bd8e5bce8dc0ace35
    karpenter.azure.com/aksnodeclass-hash-version: sawmill-v1
    karpenter.azure.com/in-place-update-hash: cf9e6d72bdf997dd
finalizer: karpenter.azure.com/termination
machineTags: {}
nicTags:
  aks-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaqnjvl2-x7k2p:
    compute.aks.billing: linux
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    sawmill.dev_claim-uid: uid-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
  aks-web-x7k2p:
    compute.aks.billing: linux
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-uid: uid-web-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
vmTags:
  aks-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaqnjvl2-x7k2p:
    compute.aks.billing: linux
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    sawmill.dev_claim-uid: uid-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
  aks-web-x7k2p:
    compute.aks.billing: linux
    karpenter.azure.com_cluster: teal
    karpenter.sh_nodepool: default
    sawmill.dev_claim-uid: uid-web-x7k2p
    sawmill.dev_launcher: shim
    sawmill.dev_nodeclass-hash: sawmill-v1:1dc478692036825bd8e5bce8dc0ace35
    team: web
