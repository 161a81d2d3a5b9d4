# Generated from pkg/fission by `make generate`. Do not edit.

# From the oldest on.
versions: ["1.22", "1.23", "1.24", "1.25", "1.26", "1.27", "next"]
newestRelease: "1.27"

# The first version that has each feature.
since:
  destinations: "next"
  internalAuth: "1.23"
  leaderElection: "1.25"
  ownWatchNamespace: "1.24"
  sidecar: "1.27"
  tenantKeys: "1.27"

reservedLabels:
  - {names: ["executorType", "environmentName", "environmentNamespace", "environmentUid", "functionName", "functionNamespace", "functionUid", "functionResourceVersion", "managed", "executorInstanceId", "ociImageHash", "fission.io/function-generation", "fission.io/managed-by", "fission.io/served"], since: "1.22"}
  - {names: ["fission.io/env-runtime-hash", "fission.io/function-version", "fission.io/provisioned"], since: "next"}

# The resources that a tenant makes.
kinds:
  - {names: ["environments", "packages", "functions", "httptriggers", "kuberneteswatchtriggers", "messagequeuetriggers", "timetriggers", "canaryconfigs"], since: "1.22"}
  - {names: ["functionversions", "functionaliases", "workflows", "workflowruns"], since: "next"}

components:
  buildermgr: {lease: "fission-buildermgr", sweeps: true}
  executor: {lease: "fission-executor", sweeps: true}
  router: {lease: "", sweeps: false, podNamespace: function, podNamespaceSince: "1.26"}
  canaryconfig: {lease: "fission-canaryconfig", sweeps: false}
  kafka: {lease: "fission-mqtrigger", sweeps: false}
  keda: {lease: "fission-mqt-keda-scaler", sweeps: true}
  kubewatcher: {lease: "fission-kubewatcher", sweeps: false}
  mcp: {lease: "", sweeps: false}
  statestore-mqt: {lease: "fission-mqtrigger", sweeps: false}
  statesvc: {lease: "", sweeps: false}
  timer: {lease: "fission-timer", sweeps: false}
  workflow: {lease: "", sweeps: false}

# Fission's admission webhook, and its rights in every namespace.
webhookAccount: fission-webhook
webhookRules:
  - {apiGroups: ["fission.io"], resources: ["environments", "functions", "functionversions"], verbs: ["get"], since: "next"}
  - {apiGroups: ["fission.io"], resources: ["functionaliases"], verbs: ["list"], since: "next"}
