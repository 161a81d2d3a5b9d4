# Generated from pkg/fission by `make generate`. Do not edit.
# What each of Fission's accounts may do in a tenant. A rule with `since` is granted from that fission.version on.

builder:
  - {apiGroups: ["fission.io"], resources: ["packages"], verbs: ["get"]}
  - {apiGroups: [""], resources: ["configmaps", "secrets"], verbs: ["get"]}

buildermgr:
  - {apiGroups: ["fission.io"], resources: ["environments"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["functions", "packages"], verbs: ["get", "list", "watch", "update"]}
  - {apiGroups: ["fission.io"], resources: ["environments/finalizers"], verbs: ["update"]}
  - {apiGroups: [""], resources: ["pods"], verbs: ["get", "list", "watch", "delete"]}
  - {apiGroups: [""], resources: ["services"], verbs: ["list", "create", "delete"]}
  - {apiGroups: ["apps"], resources: ["deployments"], verbs: ["list", "create", "delete"]}
  - {apiGroups: ["fission.io"], resources: ["functions/status"], verbs: ["get", "update", "patch"], since: "1.24"}
  - {apiGroups: ["fission.io"], resources: ["packages/status"], verbs: ["get", "update", "patch"], since: "1.25"}
  - {apiGroups: ["fission.io"], resources: ["functionversions"], verbs: ["get", "list", "watch", "create", "delete"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["functionaliases"], verbs: ["get", "list", "watch", "update"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["functionaliases/status"], verbs: ["get", "update", "patch"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["packages"], verbs: ["create"], since: "next"}
  - {apiGroups: ["apps"], resources: ["deployments"], verbs: ["update"], since: "next"}

canaryconfig:
  - {apiGroups: ["fission.io"], resources: ["canaryconfigs", "httptriggers"], verbs: ["get", "list", "watch", "update"]}
  - {apiGroups: ["fission.io"], resources: ["canaryconfigs/status"], verbs: ["get", "update", "patch"], since: "1.25"}
  - {apiGroups: ["fission.io"], resources: ["functionaliases"], verbs: ["get", "update"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["functionversions"], verbs: ["get"], since: "next"}

executor:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["packages"], verbs: ["get"]}
  - {apiGroups: ["fission.io"], resources: ["environments/finalizers", "functions/finalizers"], verbs: ["update"]}
  - {apiGroups: [""], resources: ["configmaps", "events", "secrets"], verbs: ["get", "list", "watch"]}
  - {apiGroups: [""], resources: ["pods"], verbs: ["get", "list", "watch", "patch", "delete"]}
  - {apiGroups: [""], resources: ["services"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: ["apps"], resources: ["deployments"], verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]}
  - {apiGroups: ["apps"], resources: ["deployments/scale"], verbs: ["get", "update"]}
  - {apiGroups: ["apps"], resources: ["replicasets"], verbs: ["get", "list", "watch", "delete"]}
  - {apiGroups: ["autoscaling"], resources: ["horizontalpodautoscalers"], verbs: ["get", "list", "create", "update", "delete"]}
  - {apiGroups: ["metrics.k8s.io"], resources: ["pods"], verbs: ["list"]}
  - {apiGroups: ["fission.io"], resources: ["functions/status"], verbs: ["get", "update", "patch"], since: "1.24"}
  - {apiGroups: ["fission.io"], resources: ["functions"], verbs: ["update"], since: "1.25"}
  - {apiGroups: ["fission.io"], resources: ["functionaliases", "functionversions"], verbs: ["get", "list", "watch"], since: "next"}

fetcher:
  - {apiGroups: ["fission.io"], resources: ["packages"], verbs: ["get"]}
  - {apiGroups: [""], resources: ["configmaps", "pods", "secrets"], verbs: ["get"]}
  - {apiGroups: [""], resources: ["events"], verbs: ["get", "list", "watch", "create", "update", "patch"]}
  - {apiGroups: [""], resources: ["serviceaccounts"], verbs: ["get"], since: "1.26"}

kafka:
  - {apiGroups: ["fission.io"], resources: ["functions"], verbs: ["list"]}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}

keda:
  - {apiGroups: ["fission.io"], resources: ["functions"], verbs: ["list"]}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers/finalizers"], verbs: ["update"]}
  - {apiGroups: [""], resources: ["secrets"], verbs: ["get"]}
  - {apiGroups: [""], resources: ["pods"], verbs: ["list", "delete"]}
  - {apiGroups: ["apps"], resources: ["deployments"], verbs: ["get", "list", "create", "update", "delete"]}
  - {apiGroups: ["apps"], resources: ["replicasets"], verbs: ["list", "delete"]}
  - {apiGroups: ["keda.sh"], resources: ["scaledobjects", "triggerauthentications"], verbs: ["get", "list", "create", "update", "delete"]}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}

kubewatcher:
  - {apiGroups: ["fission.io"], resources: ["functions"], verbs: ["list"]}
  - {apiGroups: ["fission.io"], resources: ["kuberneteswatchtriggers"], verbs: ["get", "list", "watch"]}
  - {apiGroups: [""], resources: ["pods", "replicationcontrollers", "services"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["batch"], resources: ["jobs"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["kuberneteswatchtriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}

mcp:
  - {apiGroups: ["fission.io"], resources: ["functions"], verbs: ["get", "list", "watch"], since: "1.26"}
  - {apiGroups: ["fission.io"], resources: ["functions/status"], verbs: ["get", "update", "patch"], since: "1.26"}
  - {apiGroups: ["fission.io"], resources: ["functionaliases", "functionversions"], verbs: ["get", "list", "watch"], since: "next"}

router:
  - {apiGroups: ["fission.io"], resources: ["functions", "httptriggers"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["httptriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}
  - {apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs: ["get", "list", "watch"], since: "1.26"}
  - {apiGroups: ["fission.io"], resources: ["functionaliases", "functionversions"], verbs: ["get", "list", "watch"], since: "next"}

statestore-mqt:
  - {apiGroups: ["fission.io"], resources: ["functions"], verbs: ["list"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers"], verbs: ["get", "list", "watch"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["messagequeuetriggers/status"], verbs: ["get", "update", "patch"], since: "next"}

statesvc:
  - {apiGroups: ["fission.io"], resources: ["functions"], verbs: ["get", "list", "watch", "update"], since: "next"}

timer:
  - {apiGroups: ["fission.io"], resources: ["functions"], verbs: ["list"]}
  - {apiGroups: ["fission.io"], resources: ["timetriggers"], verbs: ["get", "list", "watch"]}
  - {apiGroups: ["fission.io"], resources: ["timetriggers/status"], verbs: ["get", "update", "patch"], since: "1.24"}

workflow:
  - {apiGroups: ["fission.io"], resources: ["functions", "workflows"], verbs: ["get", "list", "watch"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["workflowruns"], verbs: ["get", "list", "watch", "update", "patch", "delete"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["workflows/status", "workflowruns/status"], verbs: ["get", "update", "patch"], since: "next"}
