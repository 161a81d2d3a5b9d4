apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fissiontenants.fission.io}
spec:
  group: fission.io
  scope: Cluster
  names: {kind: FissionTenant, plural: fissiontenants}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
