# Generated from pkg/fission by `make generate`. Do not edit.
# What each of Fission's accounts may do in a tenant. A rule with `since` is granted from that fission.version on.

builder:
  - {apiGroups: ["fission.io"], resources: ["packages"], verbs: ["get"]}
  - {apiGroups: [""], resources: ["configmaps", "secrets"], verbs: ["get"]}

buildermgr:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions", "packages"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: [""], resources: ["pods", "services"], verbs: ["get", "list", "watch", "create", "patch", "delete"]}
  - {apiGroups: [""], resources: ["configmaps", "secrets"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["apps"], resources: ["deployments"], verbs: ["list", "create", "delete"]}
  - {apiGroups: ["fission.io"], resources: ["environments/finalizers"], verbs: ["update"]}
  - {apiGroups: ["fission.io"], resources: ["functions/status"], verbs: ["get", "update", "patch"], since: "1.24"}
  - {apiGroups: ["fission.io"], resources: ["packages/status"], verbs: ["get", "update", "patch"], since: "1.25"}
  - {apiGroups: [""], resources: ["events"], verbs: ["create", "patch"], since: "1.25"}

canaryconfig:
  - {apiGroups: ["fission.io"], resources: ["canaryconfigs", "httptriggers"], verbs: ["get", "list", "watch", "update"]}
  - {apiGroups: [""], resources: ["pods"], verbs: ["get", "list", "watch"]}
  - {apiGroups: [""], resources: ["services"], verbs: ["list"]}
  - {apiGroups: ["fission.io"], resources: ["canaryconfigs/status"], verbs: ["get", "update", "patch"], since: "1.25"}
  - {apiGroups: [""], resources: ["events"], verbs: ["create", "patch"], since: "1.25"}

executor:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions", "packages"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: [""], resources: ["pods", "replicationcontrollers", "services"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: [""], resources: ["configmaps", "secrets"], verbs: ["get", "list", "watch"]}
  - {apiGroups: [""], resources: ["events"], verbs: ["get", "list", "watch", "create", "patch"]}
  - {apiGroups: ["apps"], resources: ["deployments", "deployments/scale", "replicasets"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: ["autoscaling"], resources: ["horizontalpodautoscalers"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: ["metrics.k8s.io"], resources: ["pods"], verbs: ["get", "list"]}
  - {apiGroups: ["fission.io"], resources: ["environments/finalizers", "functions/finalizers"], verbs: ["update"]}
  - {apiGroups: ["fission.io"], resources: ["functions/status"], verbs: ["get", "update", "patch"], since: "1.24"}

fetcher:
  - {apiGroups: ["fission.io"], resources: ["packages"], verbs: ["get"]}
  - {apiGroups: [""], resources: ["configmaps", "pods", "secrets"], verbs: ["get"]}
  - {apiGroups: [""], resources: ["events"], verbs: ["get", "list", "watch", "create", "update", "patch"]}
  - {apiGroups: [""], resources: ["serviceaccounts"], verbs: ["get"], since: "1.26"}

kafka:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions", "messagequeuetriggers", "packages"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: [""], resources: ["configmaps", "events", "pods", "replicationcontrollers", "secrets", "services"], verbs: ["get", "list", "watch", "create", "patch", "delete"]}
  - {apiGroups: ["apps"], resources: ["deployments", "deployments/scale", "replicasets"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}

keda:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions", "messagequeuetriggers", "packages"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: [""], resources: ["pods", "replicationcontrollers", "services"], verbs: ["get", "list", "watch", "create", "patch", "delete"]}
  - {apiGroups: [""], resources: ["configmaps", "secrets"], verbs: ["get"]}
  - {apiGroups: [""], resources: ["events"], verbs: ["get", "list", "watch", "create", "patch"]}
  - {apiGroups: ["apps"], resources: ["deployments", "deployments/scale", "replicasets"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: ["keda.sh"], resources: ["scaledjobs", "scaledjobs/finalizers", "scaledjobs/status", "scaledobjects", "triggerauthentications", "triggerauthentications/status"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: ["metrics.k8s.io"], resources: ["pods"], verbs: ["get", "list"]}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers/finalizers"], verbs: ["update"]}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}

kubewatcher:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions", "kuberneteswatchtriggers", "packages"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: [""], resources: ["configmaps", "events", "pods", "replicationcontrollers", "secrets", "services"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["batch"], resources: ["jobs"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["kuberneteswatchtriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}
  - {apiGroups: [""], resources: ["events"], verbs: ["create", "patch"], since: "1.25"}

router:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions", "httptriggers", "packages"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["httptriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}
  - {apiGroups: [""], resources: ["services"], verbs: ["get", "list", "watch"], since: "1.26"}
  - {apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs: ["get", "list", "watch"], since: "1.26"}

timer:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions", "packages", "timetriggers"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["timetriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}
  - {apiGroups: [""], resources: ["events"], verbs: ["create", "patch"], since: "1.25"}
