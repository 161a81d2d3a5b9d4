apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: $INGRESS}
spec:
  defaultBackend: {service: {name: router, port: {number: 80}}}
