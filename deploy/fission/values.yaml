# Values for Fission's own chart, fission-all, from 1.22 to 1.27. See docs/fission.md.
# Leave tenancy.mode and additionalFissionNamespaces unset: the registry takes their place.

# From 1.25, Fission puts a finalizer on each Function. The executor loses its
# access to a deleted namespace before it can drop those, so the namespace would
# stay Terminating.
finalizerEnabled: false

# From 1.23, internalAuth has the router refuse unsigned calls to functions, and
# KEDA's connectors do not sign, so every message would get 401.
mqt_keda:
  enabled: false

executor:
  # Otherwise each start of the executor deletes every tenant's Deployments.
  adoptExistingResources: true
  # The registry creates each tenant's ServiceAccounts and bindings, and gives the
  # executor no right to.
  serviceAccountCheck:
    enabled: false
  # With leaderElection, also set strategy.rollingUpdate to {maxSurge: 0, maxUnavailable: 1}:
  # a standby never turns Ready, so the old pod must stop first.

router:
  # A pod leaves its Service for the seconds in which its sidecar restarts.
  replicas: 2
