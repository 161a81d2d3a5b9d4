# What a poolmgr function needs if nothing is built.
apiVersion: fission.io/v1
kind: Environment
metadata: {name: main}
spec:
  version: 3
  poolsize: 1
  terminationGracePeriod: 1
  runtime: {image: $IMAGE}
---
apiVersion: fission.io/v1
kind: Package
metadata: {name: literal}
spec:
  environment: {namespace: $TENANT, name: main}
  deployment: {type: literal, literal: $CODE}
