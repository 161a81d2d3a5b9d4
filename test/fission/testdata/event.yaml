apiVersion: v1
kind: ReplicationController
metadata: {name: $EVENT}
spec:
  replicas: 0
  template:
    metadata: {labels: {event: $EVENT}}
    spec: {containers: [{name: never-runs, image: $IMAGE}]}
