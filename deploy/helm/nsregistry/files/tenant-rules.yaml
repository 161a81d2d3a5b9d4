# What each of Fission's accounts may do inside a tenant's namespace.

fetcher:
  - {apiGroups: [fission.io], resources: [packages], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps, pods, secrets], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch, create, update, patch]}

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

executor:
  - {apiGroups: [fission.io], resources: [environments, functions, packages], verbs: *write}
  - {apiGroups: [""], resources: [pods, replicationcontrollers, services], verbs: *write}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: *read}
  - {apiGroups: [""], resources: [events], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [apps], resources: [deployments, deployments/scale, replicasets], verbs: *write}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: *write}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list]}

# Fission's chart lets the router and the timer write these kinds. They only read.
router:
  - {apiGroups: [fission.io], resources: [environments, functions, httptriggers, packages], verbs: *read}

timer:
  - {apiGroups: [fission.io], resources: [environments, functions, packages, timetriggers], verbs: *read}

canaryconfig:
  - {apiGroups: [fission.io], resources: [canaryconfigs, httptriggers], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [pods], verbs: *read}
  - {apiGroups: [""], resources: [services], verbs: [list]}

kubewatcher:
  - {apiGroups: [fission.io], resources: [environments, functions, kuberneteswatchtriggers, packages], verbs: *write}
  - {apiGroups: [""], resources: [configmaps, events, pods, replicationcontrollers, secrets, services], verbs: *read}
  - {apiGroups: [batch], resources: [jobs], verbs: *read}

kafka:
  - {apiGroups: [fission.io], resources: [environments, functions, messagequeuetriggers, packages], verbs: *write}
  - apiGroups: [""]
    resources: [configmaps, events, pods, replicationcontrollers, secrets, services]
    verbs: [get, list, watch, create, patch, delete]
  - {apiGroups: [apps], resources: [deployments, deployments/scale, replicasets], verbs: *write}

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
