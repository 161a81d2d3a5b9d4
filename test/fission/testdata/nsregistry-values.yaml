# Added to deploy/fission/nsregistry-values.yaml.

# Every scenario then has several resyncs in it.
resyncPeriod: 10s

# The defaults would add a minute to each removal.
removal: {grace: 1s, revokeDelay: 1s}

developers:
  subjects: [{kind: ServiceAccount, namespace: fission-test, name: developer}]
