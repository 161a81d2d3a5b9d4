# Added to fission-values.yaml in the journeys.

persistence: {enabled: true, existingClaim: archives}

storagesvc:
  # The kubelet makes the folder of a hostPath for root.
  securityContext: {runAsNonRoot: false, runAsUser: 0}

# On a busy node, pods that request no CPU starve while those with a sidecar start.
router:
  replicas: 2
  resources: {requests: {cpu: 100m}}
executor:
  resources: {requests: {cpu: 100m}}

mqt_keda: {enabled: false}
