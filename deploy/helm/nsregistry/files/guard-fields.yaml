# Generated from pkg/fission by `make generate`. Do not edit.
# The tenant guard's rules for single fields. A path starts below spec, and [] marks a list.

environments:
  - {path: "runtime.podspec.hostNetwork", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "runtime.podspec.hostPID", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "runtime.podspec.hostIPC", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "runtime.podspec.volumes[].hostPath", refused: "VALUE != null", message: "mounts the node's files; use another kind of volume"}
  - {path: "runtime.podspec.serviceAccountName", refused: "VALUE != null && VALUE != ''", message: "replaces the account that Fission gives the pod; remove it"}
  - {path: "runtime.podspec.serviceAccount", refused: "VALUE != null && VALUE != ''", message: "replaces the account that Fission gives the pod; remove it"}
  - {path: "runtime.podspec.containers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "runtime.podspec.containers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "runtime.podspec.containers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "runtime.podspec.initContainers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "runtime.podspec.initContainers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "runtime.podspec.initContainers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "runtime.podspec.ephemeralContainers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "runtime.podspec.ephemeralContainers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "runtime.podspec.ephemeralContainers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.hostNetwork", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "builder.podspec.hostPID", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "builder.podspec.hostIPC", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "builder.podspec.volumes[].hostPath", refused: "VALUE != null", message: "mounts the node's files; use another kind of volume"}
  - {path: "builder.podspec.serviceAccountName", refused: "VALUE != null && VALUE != ''", message: "replaces the account that Fission gives the pod; remove it"}
  - {path: "builder.podspec.serviceAccount", refused: "VALUE != null && VALUE != ''", message: "replaces the account that Fission gives the pod; remove it"}
  - {path: "builder.podspec.containers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.containers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.containers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.initContainers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.initContainers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.initContainers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.ephemeralContainers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.ephemeralContainers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "builder.podspec.ephemeralContainers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "runtime.container.securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "runtime.container.securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "runtime.container.securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "builder.container.securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "builder.container.securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "builder.container.securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}

packages:
  - {path: "environment.namespace", refused: "VALUE != null && VALUE != '' && VALUE != request.namespace", message: "names another namespace; leave it empty, or name the object's own"}

functions:
  - {path: "environment.namespace", refused: "VALUE != null && VALUE != '' && VALUE != request.namespace", message: "names another namespace; leave it empty, or name the object's own"}
  - {path: "package.packageref.namespace", refused: "VALUE != null && VALUE != '' && VALUE != request.namespace", message: "names another namespace; leave it empty, or name the object's own"}
  - {path: "secrets[].namespace", refused: "VALUE != null && VALUE != '' && VALUE != request.namespace", message: "names another namespace; leave it empty, or name the object's own"}
  - {path: "configmaps[].namespace", refused: "VALUE != null && VALUE != '' && VALUE != request.namespace", message: "names another namespace; leave it empty, or name the object's own"}
  - {path: "podspec.hostNetwork", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "podspec.hostPID", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "podspec.hostIPC", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "podspec.volumes[].hostPath", refused: "VALUE != null", message: "mounts the node's files; use another kind of volume"}
  - {path: "podspec.serviceAccountName", refused: "VALUE != null && VALUE != ''", message: "replaces the account that Fission gives the pod; remove it"}
  - {path: "podspec.serviceAccount", refused: "VALUE != null && VALUE != ''", message: "replaces the account that Fission gives the pod; remove it"}
  - {path: "podspec.containers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.containers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.containers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "podspec.initContainers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.initContainers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.initContainers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "podspec.ephemeralContainers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.ephemeralContainers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.ephemeralContainers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}

messagequeuetriggers:
  - {path: "podspec.hostNetwork", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "podspec.hostPID", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "podspec.hostIPC", refused: "VALUE == true", message: "shares a namespace of the node; remove it"}
  - {path: "podspec.volumes[].hostPath", refused: "VALUE != null", message: "mounts the node's files; use another kind of volume"}
  - {path: "podspec.serviceAccountName", refused: "VALUE != null && VALUE != ''", message: "replaces the account that Fission gives the pod; remove it"}
  - {path: "podspec.serviceAccount", refused: "VALUE != null && VALUE != ''", message: "replaces the account that Fission gives the pod; remove it"}
  - {path: "podspec.containers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.containers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.containers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "podspec.initContainers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.initContainers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.initContainers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
  - {path: "podspec.ephemeralContainers[].securityContext.privileged", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.ephemeralContainers[].securityContext.allowPrivilegeEscalation", refused: "VALUE == true", message: "raises the container's privileges; remove it"}
  - {path: "podspec.ephemeralContainers[].securityContext.capabilities.add[]", refused: "VALUE != null", message: "raises the container's privileges; remove it"}
