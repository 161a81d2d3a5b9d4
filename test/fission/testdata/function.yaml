apiVersion: fission.io/v1
kind: Function
metadata: {name: $FUNCTION}
spec:
  environment: {namespace: $TENANT, name: main}
  package:
    packageref: {namespace: $TENANT, name: $PACKAGE}
  InvokeStrategy:
    StrategyType: execution
    ExecutionStrategy: {ExecutorType: $EXECUTOR, MinScale: 1, MaxScale: 1, SpecializationTimeout: 120}
  functionTimeout: 60
  # With these, Fission itself has no reason to add or remove a pod.
  requestsPerPod: 100
  concurrency: 1
  idletimeout: 3600
