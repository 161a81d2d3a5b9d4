# Generated from pkg/fission by `make generate`. Do not edit.

versions: ["1.22", "1.23", "1.24", "1.25", "1.26", "1.27"]

# The first version that has each feature.
since:
  internalAuth: "1.23"
  leaderElection: "1.25"
  ownWatchNamespace: "1.24"
  sidecar: "1.27"
  tenantKeys: "1.27"

reservedLabels: ["executorType", "environmentName", "environmentNamespace", "environmentUid", "functionName", "functionNamespace", "functionUid", "functionResourceVersion", "managed", "executorInstanceId", "ociImageHash", "fission.io/function-generation", "fission.io/managed-by", "fission.io/served"]

# The resources that a tenant makes.
kinds: ["environments", "packages", "functions", "httptriggers", "kuberneteswatchtriggers", "messagequeuetriggers", "timetriggers", "canaryconfigs"]

components:
  buildermgr: {lease: "fission-buildermgr", sweeps: true}
  executor: {lease: "fission-executor", sweeps: true}
  router: {lease: "", sweeps: false, podNamespace: function, podNamespaceSince: "1.26"}
  canaryconfig: {lease: "fission-canaryconfig", sweeps: false}
  kafka: {lease: "fission-mqtrigger", sweeps: false}
  keda: {lease: "fission-mqt-keda-scaler", sweeps: true}
  kubewatcher: {lease: "fission-kubewatcher", sweeps: false}
  mcp: {lease: "", sweeps: false}
  timer: {lease: "fission-timer", sweeps: false}
