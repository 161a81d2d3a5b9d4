apiVersion: v1
kind: Pod
metadata: {name: caller, labels: {app: caller}}
spec:
  containers:
    - name: caller
      image: $IMAGE
      command: [/caller]
      resources: {requests: {cpu: 100m}}
      readinessProbe: {tcpSocket: {port: 8888}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: caller}
spec:
  selector: {app: caller}
  ports: [{port: 80, targetPort: 8888}]
---
apiVersion: v1
kind: Pod
metadata: {name: apiproxy, labels: {app: apiproxy}}
spec:
  containers:
    - name: apiproxy
      image: $IMAGE
      command: [/apiproxy]
      readinessProbe: {tcpSocket: {port: 8888}, periodSeconds: 1}
      volumeMounts: [{name: apiproxy, mountPath: /var/run/apiproxy}]
  volumes: [{name: apiproxy, secret: {secretName: apiproxy}}]
---
apiVersion: v1
kind: Service
metadata: {name: apiproxy}
spec:
  selector: {app: apiproxy}
  ports: [{name: api, port: 6443}, {name: webhook, port: 9443}]
---
apiVersion: v1
kind: Secret
metadata: {name: apiproxy}
data: {tls.crt: $CERT, tls.key: $KEY}
