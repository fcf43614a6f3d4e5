# Every key of the server's config. Each release must accept this file, so add to it and change nothing.
security:
  tls: {certFile: server.crt, keyFile: server.key, clientCAFile: ca.crt}
  replicas: {dnsName: replica.sawmill.internal, certFile: replica.crt, keyFile: replica.key, caFile: ca.crt}
  operators:
    - {name: by-common-name, role: admin, certificate: {commonName: admin}, staticToken: {file: admin.token}}
    - name: by-dns-name
      role: viewer
      certificate: {dnsName: viewer.example.com}
      staticToken: {sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b856}
      token: {issuer: https://login.example.com, audience: people, group: platform, discoveryURL: https://keys.example.com, caFile: ca.crt}
    - name: by-uri
      role: viewer
      certificate: {uri: spiffe://example.com/viewer}
      token: {issuer: https://robots.example.com, subject: robot, keysFile: ca.crt}

accounts:
  - name: by-keys
    aws:
      region: us-west-2
      accountID: "111122223333"
      endpoint: https://aws.example.com
      credentials: {accessKeyID: id, secretAccessKey: secret, sessionToken: token}
      assumeRole: {roleARN: arn:aws:iam::111122223333:role/sawmill, externalID: shared, sessionName: sawmill, duration: 1h}
      interruptionQueue: sawmill
      priceFile: prices.yaml
      isolatedVPC: true
      consistencyWindow: 1m
      refreshInterval: 1m
      launchTemplateTTL: 10m
      spotPriceInterval: 1h
      apiBudget:
        scale: 0.8
        buckets:
          EC2.CreateFleet: {size: 100, refill: 10}
  - name: by-profile
    aws: {region: eu-west-1, accountID: "444455556666", profile: sawmill}
  - name: by-secret
    azure:
      subscriptionID: &guid 00000000-0000-0000-0000-000000000001
      region: westus2
      cloud: public
      endpoints: {resourceManager: https://arm.example.com, authority: https://login.example.com, prices: https://prices.example.com, caBundle: ca.crt}
      credentials: {type: clientSecret, tenantID: *guid, clientID: *guid, clientSecret: secret}
      priceFile: prices.yaml
      consistencyWindow: 15s
      refreshInterval: 1m
      apiBudget:
        scale: 0.8
        buckets:
          ARM.Read: {size: 500, refill: 50}
  - name: by-certificate
    azure: {subscriptionID: *guid, region: eastus, credentials: {type: clientCertificate, tenantID: *guid, clientID: *guid, certificateFile: azure.pem}}
  - name: by-token
    azure: {subscriptionID: *guid, region: eastus2, credentials: {type: workloadIdentity, tenantID: *guid, clientID: *guid, tokenFile: admin.token}}

clusters:
  - name: blue
    account: by-keys
    orphanGracePeriod: 5m
    identity:
      certificate: {commonName: blue}
      token: {issuer: https://blue.example.com, audience: sawmill, subject: system:serviceaccount:sawmill-shim:sawmill-shim, keysFile: ca.crt}
    limits:
      machines: 100
      vcpus: 800
      hourlyCost: 50.5
      overshoot: {machines: 5, vcpus: 64, hourlyCost: 5}
      requestsPerSecond: 500
      orphansPerHour: 20
    aws:
      clusterName: blue-eks
      clusterEndpoint: https://blue.example.com
      clusterCABundle: &certificate BASE64-OF-A-CERTIFICATE
      clusterDNS: 10.100.0.10
      serviceCIDR: 10.100.0.0/16
      kubernetesVersion: "1.34"
      vmMemoryOverheadPercent: 0.075
      reservedENIs: 1
      disableDryRun: true
      rebootForRepair: true
      allow:
        roles: [node-*]
        instanceProfiles: [node]
        subnets: [subnet-1, tag:team=web]
        securityGroups: [sg-1]
        images: [ami-1]
        ssmParameters: [/images/*]
        snapshots: [snap-1]
        kmsKeys: [alias/nodes]
        capacityReservations: [cr-1]
        placementGroups: [racks]
  - name: green
    account: by-profile
    identity:
      certificate: {dnsName: green.example.com}
      token: {issuer: https://green.example.com, subject: system:serviceaccount:sawmill-shim:sawmill-shim, discoveryURL: https://keys.green.example.com, caFile: ca.crt}
    aws:
      allow: {everything: true}
  - name: teal
    account: by-secret
    identity:
      certificate: {uri: spiffe://example.com/teal}
    azure:
      resourceGroup: teal
      clusterName: teal-aks
      provisionMode: aksscriptless
      bootstrapTokenFile: admin.token
      tags: {team: web}
      vmMemoryOverheadPercent: 0.075
      allow: {subnets: [nodes-*]}
      nodeResourceGroup: teal-nodes
      kubernetesVersion: 1.34.3
      clusterEndpoint: https://teal.example.com
      clusterCABundle: *certificate
      clusterDNS: 10.0.0.10
      vnetSubnetID: /subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/teal/providers/Microsoft.Network/virtualNetworks/teal/subnets/nodes
      vnetGUID: *guid
      networkPlugin: azure
      networkPluginMode: overlay
      networkPolicy: cilium
      networkDataplane: cilium
      kubeletIdentityClientID: *guid
      nodeIdentities: [/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/teal/providers/Microsoft.ManagedIdentity/userAssignedIdentities/kubelet]
      sshPublicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5
      adminUsername: azureuser
      diskEncryptionSetID: /subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/teal/providers/Microsoft.Compute/diskEncryptionSets/nodes
  - name: cyan
    account: by-token
    azure:
      resourceGroup: cyan
      provisionMode: aksmachineapi
      machinesPool: sawmill
      sharedGallerySubscriptionID: *guid
      allow: {everything: true}
