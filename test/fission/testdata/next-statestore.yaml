apiVersion: v1
kind: PersistentVolume
metadata: {name: fission-test-statestore}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: fission-test
  hostPath: {path: /var/lib/fission-test-statestore, type: DirectoryOrCreate}
