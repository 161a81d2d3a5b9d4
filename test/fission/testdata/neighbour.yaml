apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: neighbour}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: neighbour, namespace: $TENANT}]
