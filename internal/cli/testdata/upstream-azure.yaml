# An upstream controller with a setting of each kind. Every secret has "hunter2" in it.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: karpenter, name: teal}
spec:
  selector: {matchLabels: {app: teal}}
  template:
    metadata: {labels: {app: teal}}
    spec:
      containers:
        - name: controller
          image: registry.example.com/mirror:1.14.2
          args: [--node-resource-group=MC_teal]
          env:
            - {name: KARPENTER_SERVICE, value: karpenter}
            - {name: DISABLE_LEADER_ELECTION, value: "true"}
            - {name: CLUSTER_NAME, value: teal}
            - {name: CLUSTER_ENDPOINT, value: "https://teal.example.com:443"}
            - {name: KUBELET_BOOTSTRAP_TOKEN, value: abcdef.hunter2hunter2hu}
            - {name: SSH_PUBLIC_KEY, value: ssh-rsa AAAA azureuser}
            - {name: NETWORK_PLUGIN, value: azure}
            - {name: NETWORK_PLUGIN_MODE, value: ""}
            - {name: NETWORK_POLICY, value: ""}
            - {name: NETWORK_DATAPLANE, value: cilium}
            - {name: DNS_SERVICE_IP, value: 10.0.0.10}
            - {name: VNET_SUBNET_ID, value: /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes}
            - {name: VNET_GUID, value: 00000000-aaaa-bbbb-cccc-dddddddddddd}
            - {name: NODE_IDENTITIES, value: /subscriptions/s/resourceGroups/g/providers/Microsoft.ManagedIdentity/userAssignedIdentities/kubelet}
            - {name: AZURE_SUBSCRIPTION_ID, value: 00000000-1111-2222-3333-444444444444}
            - {name: LOCATION, value: westus2}
            - {name: ARM_CLOUD, value: AzureUSGovernmentCloud}
            - {name: ARM_RESOURCE_GROUP, value: teal}
            - {name: ADDITIONAL_TAGS, value: "team=red,cost.centre=007"}
            - {name: USE_SIG, value: "false"}
            - {name: SIG_SUBSCRIPTION_ID, value: 00000000-5555-6666-7777-888888888888}
            - {name: AKS_MACHINES_POOL_NAME, value: ""}
            - {name: AZURE_CLIENT_SECRET, value: hunter2}
---
apiVersion: karpenter.azure.com/v1beta1
kind: AKSNodeClass
metadata: {name: batch}
spec: {vnetSubnetID: /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/batch}
