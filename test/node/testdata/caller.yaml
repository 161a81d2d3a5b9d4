apiVersion: v1
kind: ServiceAccount
metadata: {name: caller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nsregistry-test-caller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nsregistry-viewer}
subjects: [{kind: ServiceAccount, name: caller, namespace: fission}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: caller}
spec:
  selector:
    matchLabels: {svc: caller}
  template:
    metadata:
      labels: {svc: caller}
    spec:
      serviceAccountName: caller
      containers:
        - name: caller
          image: $IMAGE
          command: [/caller]
          env:
            - {name: NSREGISTRY_ADDRESS, value: "nsregistry.fission.svc:9090"}
            - {name: NSREGISTRY_CA_FILE, value: /credentials/ca.crt}
            - {name: NSREGISTRY_TOKEN_FILE, value: /credentials/token}
          readinessProbe:
            tcpSocket: {port: 8888}
            periodSeconds: 1
          volumeMounts: [{name: credentials, mountPath: /credentials}]
      volumes:
        - name: credentials
          projected:
            sources:
              - serviceAccountToken: {audience: nsregistry, path: token}
              - configMap: {name: nsregistry-ca}
