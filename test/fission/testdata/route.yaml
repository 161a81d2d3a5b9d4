apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: $ROUTE}
spec:
  relativeurl: /$TENANT/$ROUTE
  methods: [GET]
  functionref: {type: name, name: $FUNCTION}
