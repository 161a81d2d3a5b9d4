apiVersion: v2
name: nsregistry
description: A namespace registry for Fission. Label a namespace and every component serves it, with no restart.
type: application
version: 0.1.0
appVersion: v0.1.0
# ValidatingAdmissionPolicy is generally available from 1.30.
kubeVersion: ">=1.30.0-0"
home: https://github.com/fission-nsregistry/nsregistry
keywords: [fission, multi-tenancy, namespaces]
annotations:
  artifacthub.io/license: Apache-2.0
