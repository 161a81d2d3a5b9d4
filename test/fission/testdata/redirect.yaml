# These make each sidecar reach the API server through apiproxy.
apiVersion: v1
kind: Secret
metadata: {name: apiproxy}
stringData:
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: apiproxy
    contexts: [{name: apiproxy, context: {cluster: apiproxy, user: pod}}]
    clusters: [{name: apiproxy, cluster: {server: "https://apiproxy.fission-test.svc:6443", certificate-authority-data: $CERT}}]
    users: [{name: pod, user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
# Webhooks run in the order of their names, and this one must follow the registry's.
metadata: {name: test-apiproxy}
webhooks:
  - name: apiproxy.fission-test.svc
    admissionReviewVersions: [v1]
    sideEffects: None
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {namespace: fission-test, name: apiproxy, port: 9443}
      caBundle: $CERT
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: fission}
    matchConditions:
      - name: has-sidecar
        expression: has(object.spec.initContainers)
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
