# Every key of the config file.
selector: fission.io/managed=true,env!=test
components:
  - {name: executor, serviceAccount: executor, required: true, stage: 1, podNamespace: function}
  - name: timer
    required: false
    stage: 3
profiles:
  - name: large
    selector: tier in (large,huge)
    quota:
      pods: 100
      requests.cpu: 2.5
      limits.memory: 16Gi
    containerDefaults:
      requests:
        cpu: 50m
      limits:
        memory: 256Mi
    networkPolicies:
      - name: web
        spec:
          podSelector:
            matchLabels:
              public: "true"
              version: "1.10"
          ingress:
            - from:
                - namespaceSelector: {}
              ports:
                - port: 8080
  - name: rest
    quota: standard
