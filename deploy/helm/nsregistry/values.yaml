## Start here. Only fission.version is required.

fission:
  # Required: the Fission that you run, such as "1.27". It picks the components' rights.
  # "next" follows Fission's main branch, and promises nothing.
  version: ""
  # As internalAuth in Fission's chart, which has it from 1.23.
  internalAuth:
    # From 1.27, gives each tenant keys of its own, derived from the master.
    enabled: true
    # The Secret in fissionNamespace that holds the master.
    secretName: fission-internal-auth
    # 1.23 to 1.26 need the master itself in each tenant. Whoever can read
    # Secrets in one tenant can then sign as any part of Fission.
    copyMaster: false

image:
  # No image is published. Build and push one as docs/images.md shows.
  repository: nsregistry
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

developers:
  # Who may reach the router and storagesvc through the API server, which
  # `nsregistry exec` needs for `fission fn test` and for large archives. It gives
  # no right in any tenant. For example [{kind: Group, name: developers}].
  subjects: []

## Which namespaces are tenants, and what each one gets.

# Namespaces that match this label selector are tenants.
selector: fission.io/managed=true
# Tenants that need no label.
staticNamespaces: [default]

# What labelled tenants get, as in the config file: quota, containerDefaults,
# networkPolicies, objects (templates of any namespaced kind), copies (of
# Secrets and ConfigMaps in the registry's namespace), namespaceLabels and
# namespaceAnnotations. The first profile whose selector matches applies. The
# registry's rights follow from what is listed.
profiles: []

# Gives the standard quota to every labelled tenant that matches none of `profiles`.
standardQuota:
  enabled: false
  # Replaces single values, for example {QUOTA_PODS: 50}. The variables are
  # QUOTA_FUNCTIONS, QUOTA_PACKAGES, QUOTA_HTTPTRIGGERS, QUOTA_PODS, QUOTA_SECRETS,
  # QUOTA_CONFIGMAPS, QUOTA_REQ_CPU, QUOTA_LIM_CPU, QUOTA_REQ_MEM and QUOTA_LIM_MEM.
  overrides: {}

# Lets a console create tenants through the API.
ensureNamespace:
  # How their names must start, such as user-. Empty turns it off.
  prefix: ""
  # The labels that it may set, with their values, such as {tier: [small, large]}.
  labels: {}

## How tenants are kept apart. `nsregistry doctor` names each value that you loosen.

# Admission policies that keep Fission's objects inside their namespace. They
# cover every namespace but the static ones. See docs/tenant-guard.md.
tenantGuard:
  # enforce, warn or "off".
  mode: enforce
  # A label selector for further namespaces to leave alone.
  exempt: ""
  # The routes that a tenant owns. With neither set, it is the prefix /${namespace}/.
  routes:
    # "/" lets every tenant use every path.
    pathPrefix: ""
    # For example ${namespace}.fn.example.com
    host: ""
  # Whether a trigger may ask for an Ingress or an HTTPRoute, and with what.
  ingress:
    enabled: false
    # Beside "*", unless routes.host is set.
    hosts: []
    # Their keys.
    annotations: []
    tlsSecrets: []
    # Gateways, each as {namespace, name}.
    parentRefs: []
  # How the topics of a trigger on the shared Kafka account must start. Empty allows any.
  topicPrefix: ${namespace}.

# NetworkPolicies for every labelled tenant, whatever its profile. They admit only
# the tenant's own pods and those of fissionNamespace.
tenantIsolation:
  # For function and builder pods.
  functions: true
  # For all of the tenant's pods.
  enabled: false

## Where Fission runs, and which of its components. Keep these in step with Fission's chart.

# Where Fission's components and their ServiceAccounts live.
fissionNamespace: fission
# Where the function and builder pods of the tenant "default" run, if elsewhere.
# Use the values of the same names in Fission's chart.
functionNamespace: ""
builderNamespace: ""

# Each enabled component may subscribe, and gets a role in every tenant.
#   serviceAccount  its account in fissionNamespace
#   required        a tenant is not active until this component serves it
#   stage           lower stages hear of a new tenant first, and of a removal last
#   podNamespace    function or builder, if it also works where those pods run
#   extraRules      RBAC rules added to its role; all the rules of a component of your own
components:
  buildermgr: {enabled: true, serviceAccount: fission-buildermgr, required: true, stage: 1, podNamespace: builder}
  executor: {enabled: true, serviceAccount: fission-executor, required: true, stage: 1, podNamespace: function}
  router: {enabled: true, serviceAccount: fission-router, required: true, stage: 2}
  canaryconfig: {enabled: false, serviceAccount: fission-canaryconfig, required: false, stage: 3}
  kafka: {enabled: false, serviceAccount: fission-kafka, required: false, stage: 3}
  keda: {enabled: false, serviceAccount: fission-keda, required: false, stage: 3}
  kubewatcher: {enabled: true, serviceAccount: fission-kubewatcher, required: false, stage: 3}
  mcp: {enabled: false, serviceAccount: fission-mcp, required: false, stage: 3}
  statestore-mqt: {enabled: false, serviceAccount: fission-statestore-mqt, required: false, stage: 3}
  statesvc: {enabled: false, serviceAccount: fission-statesvc, required: false, stage: 3}
  timer: {enabled: true, serviceAccount: fission-timer, required: false, stage: 3}
  workflow: {enabled: false, serviceAccount: fission-workflow, required: false, stage: 3}

# Lets storagesvc list Packages in the whole cluster, which its pruner needs to
# tell an unused archive. Without that right, it prunes nothing.
storagesvc:
  enabled: true
  serviceAccount: fission-storagesvc

# Connects Fission's pods to the registry as they are created, with a webhook.
injection:
  enabled: true
  # sidecar   adds a container; for Fission 1.27 as it is released
  # embedded  adds only the address, CA and token; for a Fission built with the client
  # Empty means sidecar from 1.27, and embedded before. storagesvc gets the sidecar in both.
  mode: ""
  # Of the sidecar.
  resources:
    requests:
      cpu: 20m
      memory: 112Mi

# Components watch Fission's own kinds and EndpointSlices in the whole cluster,
# read-only. This adds their workloads, such as pods and Deployments, which
# otherwise cost one watch a tenant. It never covers Secrets or ConfigMaps.
clusterWideWatch:
  enabled: false

## Monitoring.

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

log:
  level: info
  format: json

## Timing.

removal:
  # How long a dropped label may come back unnoticed.
  grace: 30s
  # How long to wait for components to let go.
  timeout: 5m
  # How long access stays after that.
  revokeDelay: 30s
  # track-only holds every removal for approval.
  strategy: dispatch-remove
  # Over how long the brake counts removals. Empty means 5m.
  brakeWindow: ""
ackTimeout: 30s
resyncPeriod: 30m
# Replaces leaseDuration (8s), renewDeadline (6s) or retryPeriod (1s).
leaderElection: {}

## Several installs in one cluster.

# The install's name starts the name of every object, so that two installs can
# share a cluster. It is the release's name, or <release>-<nameOverride>, or
# fullnameOverride. Set one if Fission's chart is part of the same release.
# Changing the name makes a new install.
nameOverride: ""
fullnameOverride: ""
# The condition kept on each tenant's Namespace. Each install needs its own.
conditionType: FissionReady

## The registry's own security.

tls:
  # generated    made at install and kept across upgrades
  # certManager  issued by tls.certManager.issuerRef
  # secret       read from tls.secretName, with tls.crt, tls.key and ca.crt
  mode: generated
  secretName: ""
  certManager:
    # For example {kind: ClusterIssuer, name: internal-ca}.
    issuerRef: {}
    # Says that it is a SelfSigned issuer, where Helm cannot look it up. The chart then makes a CA from it.
    selfSigned: false
  # The CA to hand to components, in PEM, if the chart cannot find it itself.
  ca: ""
clusterDomain: cluster.local

# Confines the registry's own ServiceAccount to what provisioning needs.
admissionPolicy:
  enabled: true

# Who may reach the registry's pods. The API admits fissionNamespace and the
# registry's own replicas; kubectl port-forward is not affected.
networkPolicy:
  enabled: true
  # Further NetworkPolicy peers that may call the API, such as a console.
  apiFrom: []
  # The peers that may read /metrics. Empty means anyone.
  metricsFrom: []

## The registry's pods.

replicaCount: 2
# Puts the Lease's requests in the API server's leader-election priority level,
# so that they never queue behind the registry's own writes.
flowSchema:
  enabled: true
podDisruptionBudget:
  enabled: true
# Of each replica; enough for 1,000 tenants. docs/performance.md has the rule for more.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
# Empty makes a class with the highest priority below Kubernetes' own, since no
# pod of Fission's components can be created while the registry is down.
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Empty spreads the replicas over nodes and zones where it can.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
extraArgs: []
extraEnv: []
