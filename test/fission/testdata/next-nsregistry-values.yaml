# Added to nsregistry-values.yaml for the Fission after 1.27.

components:
  statestore-mqt: {enabled: true}
  statesvc: {enabled: true}
  workflow: {enabled: true}
