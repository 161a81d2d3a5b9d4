# Comments before the first document.
---
# Source: executor.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
spec:
  progressDeadlineSeconds: 2147483647
  selector: {matchLabels: {svc: executor}}
  template:
    metadata:
      labels: {svc: executor}
    spec:
      serviceAccountName: fission-executor
      fieldOfALaterKubernetes: kept
      containers:
        - name: executor
          image: fission-bundle
          env:
            - {name: FISSION_RESOURCE_NAMESPACES, value: "default,legacy"}
            - {name: FISSION_TENANCY_MODE, value: static}
            - {name: DEBUG_ENV, value: "false"}
          volumeMounts:
---
apiVersion: v1
kind:   ConfigMap   # Odd spacing and this comment stay.
metadata: {name: notes}
data:
  text: |
    ---
    serviceAccountName: fission-executor
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storagesvc, namespace: fission}
spec:
  selector: {matchLabels: {svc: storagesvc}}
  template:
    metadata:
      labels: {svc: storagesvc}
    spec:
      serviceAccountName: fission-storagesvc
      containers: [{name: storagesvc, image: fission-bundle}]
---
apiVersion: v1
kind: Pod
metadata: {name: timer}
spec:
  serviceAccountName: fission-timer
  containers: [{name: timer, image: fission-bundle}]
