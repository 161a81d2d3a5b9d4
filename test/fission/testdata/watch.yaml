# Nothing but the tests creates ReplicationControllers, so each event is one of theirs.
apiVersion: fission.io/v1
kind: KubernetesWatchTrigger
metadata: {name: watch}
spec:
  namespace: $TENANT
  type: ReplicationController
  functionref: {type: name, name: poolmgr}
