apiVersion: fission.io/v1
kind: TimeTrigger
metadata: {name: $TIMER}
spec:
  cron: "@every $PERIOD"
  method: POST
  functionref: {type: name, name: poolmgr}
