apiVersion: fission.io/v1
kind: Environment
metadata: {name: main}
spec:
  version: 3
  poolsize: 1
  terminationGracePeriod: 1
  runtime: {image: $IMAGE}
  builder: {image: $IMAGE, command: build}
