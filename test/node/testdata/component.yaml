# A component as Fission's chart renders it from deploy/fission/values.yaml, with nothing of the registry.
apiVersion: v1
kind: ServiceAccount
metadata: {name: fission-$COMPONENT}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: $COMPONENT}
spec:
  selector:
    matchLabels: {svc: $COMPONENT}
  template:
    metadata:
      labels: {svc: $COMPONENT}
    spec:
      serviceAccountName: fission-$COMPONENT
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
      containers:
        - name: $COMPONENT
          image: $IMAGE
          command: $COMMAND
          env:
            - {name: FISSION_RESOURCE_NAMESPACES, value: default}
            - {name: FISSION_TENANCY_MODE, value: static}
            - {name: ADOPT_EXISTING_RESOURCES, value: "true"}
            - name: FISSION_INTERNAL_AUTH_SECRET
              valueFrom:
                secretKeyRef: {name: fission-internal-auth, key: secret, optional: true}
          readinessProbe:
            tcpSocket: {port: 8888}
            periodSeconds: 1
