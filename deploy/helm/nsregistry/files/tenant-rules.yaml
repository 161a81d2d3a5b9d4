# What each of Fission's accounts may do inside a tenant's namespace. A rule with
# `since` is granted from that fission.version on.
#
# Where OwnerReferencesPermissionEnforcement is on, as in OpenShift, making an
# object that blocks its owner's deletion takes update on the owner's finalizers.

fetcher:
  - {apiGroups: [fission.io], resources: [packages], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps, pods, secrets], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch, create, update, patch]}
  - {since: "1.26", apiGroups: [""], resources: [serviceaccounts], verbs: [get]}

builder:
  - {apiGroups: [fission.io], resources: [packages], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get]}

buildermgr:
  - apiGroups: [fission.io]
    resources: [environments, functions, packages]
    verbs: &write [get, list, watch, create, update, patch, delete]
  - {apiGroups: [""], resources: [pods, services], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: &read [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, create, delete]}
  - {apiGroups: [fission.io], resources: [environments/finalizers], verbs: [update]}
  - {since: "1.24", apiGroups: [fission.io], resources: [functions/status], verbs: &status [get, update, patch]}
  - {since: "1.25", apiGroups: [fission.io], resources: [packages/status], verbs: *status}
  - &events {since: "1.25", apiGroups: [""], resources: [events], verbs: [create, patch]}

executor:
  - {apiGroups: [fission.io], resources: [environments, functions, packages], verbs: *write}
  - {apiGroups: [""], resources: [pods, replicationcontrollers, services], verbs: *write}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: *read}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [apps], resources: [deployments, deployments/scale, replicasets], verbs: *write}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: *write}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list]}
  - {apiGroups: [fission.io], resources: [environments/finalizers, functions/finalizers], verbs: [update]}
  - {since: "1.24", apiGroups: [fission.io], resources: [functions/status], verbs: *status}

# Fission's chart lets the router and the timer write these kinds. They only read.
router:
  - {apiGroups: [fission.io], resources: [environments, functions, httptriggers, packages], verbs: *read}
  - {since: "1.24", apiGroups: [fission.io], resources: [httptriggers/status], verbs: *status}
  - {since: "1.26", apiGroups: [""], resources: [services], verbs: *read}
  - {since: "1.26", apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: *read}

timer:
  - {apiGroups: [fission.io], resources: [environments, functions, packages, timetriggers], verbs: *read}
  - {since: "1.24", apiGroups: [fission.io], resources: [timetriggers/status], verbs: *status}
  - *events

canaryconfig:
  - {apiGroups: [fission.io], resources: [canaryconfigs, httptriggers], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [pods], verbs: *read}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {since: "1.25", apiGroups: [fission.io], resources: [canaryconfigs/status], verbs: *status}
  - *events

kubewatcher:
  - {apiGroups: [fission.io], resources: [environments, functions, kuberneteswatchtriggers, packages], verbs: *write}
  - {apiGroups: [""], resources: [configmaps, events, pods, replicationcontrollers, secrets, services], verbs: *read}
  - {apiGroups: [batch], resources: [jobs], verbs: *read}
  - {since: "1.24", apiGroups: [fission.io], resources: [kuberneteswatchtriggers/status], verbs: *status}
  - *events

kafka:
  - {apiGroups: [fission.io], resources: [environments, functions, messagequeuetriggers, packages], verbs: *write}
  - apiGroups: [""]
    resources: [configmaps, events, pods, replicationcontrollers, secrets, services]
    verbs: [get, list, watch, create, patch, delete]
  - {apiGroups: [apps], resources: [deployments, deployments/scale, replicasets], verbs: *write}
  - {since: "1.24", apiGroups: [fission.io], resources: [messagequeuetriggers/status], verbs: *status}

keda:
  - {apiGroups: [fission.io], resources: [environments, functions, messagequeuetriggers, packages], verbs: *write}
  - {apiGroups: [""], resources: [pods, replicationcontrollers, services], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [apps], resources: [deployments, deployments/scale, replicasets], verbs: *write}
  - apiGroups: [keda.sh]
    resources:
      - scaledjobs
      - scaledjobs/finalizers
      - scaledjobs/status
      - scaledobjects
      - triggerauthentications
      - triggerauthentications/status
    verbs: *write
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list]}
  - {apiGroups: [fission.io], resources: [messagequeuetriggers/finalizers], verbs: [update]}
  - {since: "1.24", apiGroups: [fission.io], resources: [messagequeuetriggers/status], verbs: *status}
