# Added to deploy/fission/values.yaml.

# A test must not report to Fission's makers.
analytics: false

# The cluster may have no storage class, and no test restarts storagesvc.
persistence: {enabled: false}

# One minute is the shortest interval.
storagesvc:
  archivePruner: {interval: 1}
