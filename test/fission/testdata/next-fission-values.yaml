# Added to fission-values.yaml for the Fission after 1.27, to run its new components.

functionState: {enabled: true}
workflows: {enabled: true}
statestore:
  enabled: true
  mode: embedded
  embedded:
    storageClassName: fission-test
    # The kubelet makes the folder of a hostPath for root.
    securityContext: {runAsNonRoot: false, runAsUser: 0}
