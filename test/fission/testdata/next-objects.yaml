# Work for each component that came after Fission 1.27.
apiVersion: fission.io/v1
kind: Workflow
metadata: {name: once}
spec:
  startAt: call
  states:
    call: {type: Task, function: {type: name, name: hello}, end: true}
---
apiVersion: fission.io/v1
kind: WorkflowRun
metadata: {name: once}
spec: {workflowRef: once}
---
apiVersion: fission.io/v1
kind: MessageQueueTrigger
metadata: {name: orders}
spec:
  mqtkind: fission
  messageQueueType: statestore
  topic: $TENANT.orders
  functionref: {type: name, name: hello}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: stateful}
spec:
  environment: {namespace: $TENANT, name: main}
  package:
    packageref: {namespace: $TENANT, name: hello}
  InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
  state: {}
