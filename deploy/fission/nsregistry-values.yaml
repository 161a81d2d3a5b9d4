# Values for nsregistry's chart beside stock Fission 1.27. See docs/fission.md.
# Every other value has a safe default.
fission:
  version: "1.27"
