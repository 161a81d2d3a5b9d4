# Values for nsregistry's chart beside stock Fission 1.27. See docs/fission.md.

# Picks the components' rights, and gives each tenant its internalAuth keys.
fission:
  version: "1.27"

# Stock Fission has no client, so its pods get the sidecar.
injection:
  enabled: true
  mode: sidecar

# Fission's chart runs these with values.yaml. One that is not enabled here gets no
# sidecar, and serves only Fission's defaultNamespace.
components:
  kubewatcher: {enabled: true}
  timer: {enabled: true}
