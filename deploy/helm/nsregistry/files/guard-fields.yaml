# Generated from pkg/fission by `make generate`. Do not edit.
# The tenant guard's rules for single fields. "values" is CEL over spec. It gives a list for each container, each pod
# spec and the spec itself. An item is [the index of a rule, where the field is, the name of what holds it, its value].

environments:
  marksPods: true
  rules:
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostNetwork: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostPID: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostIPC: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".volumes[].hostPath.path: mounts the node's files; use another kind of volume"}
    - {pattern: "(?s)^(kernel.shm_rmid_forced|net.ipv4.(ip_local_port_range|ip_local_reserved_ports|ip_unprivileged_port_start|ping_group_range)|net.ipv4.tcp_(syncookies|fin_timeout|keepalive_time|keepalive_intvl|keepalive_probes|rmem|wmem))$", refuses: others, message: ".securityContext.sysctls[].name: is no safe sysctl; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".serviceAccountName: replaces the account that Fission gives the pod; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".serviceAccount: replaces the account that Fission gives the pod; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".nodeName: bypasses the scheduler and the node's taints; use a nodeSelector"}
    - {pattern: "(?s)^(system-.*)$", refuses: matches, message: ".priorityClassName: lets the pod evict other tenants' pods; remove it, or name a class of the platform's"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.seccompProfile.type: turns off the filter of system calls; use RuntimeDefault"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.appArmorProfile.type: turns off AppArmor; use RuntimeDefault"}
    - {pattern: "(?s)^(container(_init|_kvm|_engine)?_t)$", refuses: others, message: ".securityContext.seLinuxOptions.type: lifts SELinux's confinement; use container_t"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.user: raises the container's privileges; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.role: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.windowsOptions.hostProcess: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.privileged: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.allowPrivilegeEscalation: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)$", refuses: others, message: ".securityContext.capabilities.add[]: raises the container's privileges; add only what the baseline Pod Security Standard allows, such as NET_BIND_SERVICE"}
    - {pattern: "(?s)^(Default)$", refuses: others, message: ".securityContext.procMount: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(0)$", refuses: others, message: ".ports[].hostPort: takes a port of the node; remove it, and call the function through a route"}
    - {pattern: "(?s)^()$", refuses: others, message: ".livenessProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".livenessProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".readinessProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".readinessProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".startupProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".startupProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.postStart.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.postStart.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.preStop.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.preStop.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.seccompProfile.type: turns off the filter of system calls; use RuntimeDefault"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.appArmorProfile.type: turns off AppArmor; use RuntimeDefault"}
    - {pattern: "(?s)^(container(_init|_kvm|_engine)?_t)$", refuses: others, message: ".securityContext.seLinuxOptions.type: lifts SELinux's confinement; use container_t"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.user: raises the container's privileges; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.role: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.windowsOptions.hostProcess: raises the container's privileges; remove it"}
  values: >-
    ([{'at': dyn('spec.runtime.podspec'), 'of': dyn(spec.?runtime.?podspec.orValue(null))}] +
    [{'at': dyn('spec.builder.podspec'), 'of': dyn(spec.?builder.?podspec.orValue(null))}]).filter(x, x.of != null).map(x,
    [[dyn(0), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostNetwork.orValue(null))]] +
    [[dyn(1), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostPID.orValue(null))]] +
    [[dyn(2), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostIPC.orValue(null))]] +
    (dyn(x.of.?volumes.orValue(null)) == null ? dyn([]) : dyn(x.of.?volumes.orValue(null))).map(i, [dyn(3), x.at, dyn(x.of.?name.orValue('')), dyn(i.?hostPath.?path.orValue(null))]) +
    (dyn(x.of.?securityContext.?sysctls.orValue(null)) == null ? dyn([]) : dyn(x.of.?securityContext.?sysctls.orValue(null))).map(i, [dyn(4), x.at, dyn(x.of.?name.orValue('')), dyn(i.?name.orValue(null))]) +
    [[dyn(5), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?serviceAccountName.orValue(null))]] +
    [[dyn(6), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?serviceAccount.orValue(null))]] +
    [[dyn(7), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?nodeName.orValue(null))]] +
    [[dyn(8), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?priorityClassName.orValue(null))]] +
    [[dyn(9), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seccompProfile.?type.orValue(null))]] +
    [[dyn(10), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?appArmorProfile.?type.orValue(null))]] +
    [[dyn(11), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?type.orValue(null))]] +
    [[dyn(12), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?user.orValue(null))]] +
    [[dyn(13), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?role.orValue(null))]] +
    [[dyn(14), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?windowsOptions.?hostProcess.orValue(null))]]) +
    ((dyn(spec.?runtime.?podspec.?containers.orValue(null)) == null ? dyn([]) : dyn(spec.?runtime.?podspec.?containers.orValue(null))).map(i, {'at': dyn('spec.runtime.podspec.containers[]'), 'of': dyn(i)}) +
    (dyn(spec.?runtime.?podspec.?initContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?runtime.?podspec.?initContainers.orValue(null))).map(i, {'at': dyn('spec.runtime.podspec.initContainers[]'), 'of': dyn(i)}) +
    (dyn(spec.?runtime.?podspec.?ephemeralContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?runtime.?podspec.?ephemeralContainers.orValue(null))).map(i, {'at': dyn('spec.runtime.podspec.ephemeralContainers[]'), 'of': dyn(i)}) +
    (dyn(spec.?builder.?podspec.?containers.orValue(null)) == null ? dyn([]) : dyn(spec.?builder.?podspec.?containers.orValue(null))).map(i, {'at': dyn('spec.builder.podspec.containers[]'), 'of': dyn(i)}) +
    (dyn(spec.?builder.?podspec.?initContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?builder.?podspec.?initContainers.orValue(null))).map(i, {'at': dyn('spec.builder.podspec.initContainers[]'), 'of': dyn(i)}) +
    (dyn(spec.?builder.?podspec.?ephemeralContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?builder.?podspec.?ephemeralContainers.orValue(null))).map(i, {'at': dyn('spec.builder.podspec.ephemeralContainers[]'), 'of': dyn(i)}) +
    [{'at': dyn('spec.runtime.container'), 'of': dyn(spec.?runtime.?container.orValue(null))}] +
    [{'at': dyn('spec.builder.container'), 'of': dyn(spec.?builder.?container.orValue(null))}]).filter(x, x.of != null).map(x,
    [[dyn(15), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?privileged.orValue(null))]] +
    [[dyn(16), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?allowPrivilegeEscalation.orValue(null))]] +
    (dyn(x.of.?securityContext.?capabilities.?add.orValue(null)) == null ? dyn([]) : dyn(x.of.?securityContext.?capabilities.?add.orValue(null))).map(i, [dyn(17), x.at, dyn(x.of.?name.orValue('')), dyn(i)]) +
    [[dyn(18), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?procMount.orValue(null))]] +
    (dyn(x.of.?ports.orValue(null)) == null ? dyn([]) : dyn(x.of.?ports.orValue(null))).map(i, [dyn(19), x.at, dyn(x.of.?name.orValue('')), dyn(i.?hostPort.orValue(null))]) +
    [[dyn(20), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?livenessProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(21), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?livenessProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(22), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?readinessProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(23), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?readinessProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(24), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?startupProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(25), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?startupProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(26), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?postStart.?httpGet.?host.orValue(null))]] +
    [[dyn(27), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?postStart.?tcpSocket.?host.orValue(null))]] +
    [[dyn(28), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?preStop.?httpGet.?host.orValue(null))]] +
    [[dyn(29), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?preStop.?tcpSocket.?host.orValue(null))]] +
    [[dyn(30), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seccompProfile.?type.orValue(null))]] +
    [[dyn(31), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?appArmorProfile.?type.orValue(null))]] +
    [[dyn(32), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?type.orValue(null))]] +
    [[dyn(33), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?user.orValue(null))]] +
    [[dyn(34), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?role.orValue(null))]] +
    [[dyn(35), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?windowsOptions.?hostProcess.orValue(null))]])

packages:
  marksPods: false
  rules:
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".environment.namespace: names another namespace; leave it empty, or name the object's own"}
  values: >-
    ([{'at': dyn('spec'), 'of': dyn(spec)}]).filter(x, x.of != null).map(x,
    [[dyn(0), x.at, dyn(dyn(x.of.?environment.orValue(null)).?name.orValue('')), dyn(x.of.?environment[?'namespace'].orValue(null))]])

functions:
  marksPods: true
  rules:
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".environment.namespace: names another namespace; leave it empty, or name the object's own"}
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".package.packageref.namespace: names another namespace; leave it empty, or name the object's own"}
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".secrets[].namespace: names another namespace; leave it empty, or name the object's own"}
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".configmaps[].namespace: names another namespace; leave it empty, or name the object's own"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostNetwork: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostPID: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostIPC: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".volumes[].hostPath.path: mounts the node's files; use another kind of volume"}
    - {pattern: "(?s)^(kernel.shm_rmid_forced|net.ipv4.(ip_local_port_range|ip_local_reserved_ports|ip_unprivileged_port_start|ping_group_range)|net.ipv4.tcp_(syncookies|fin_timeout|keepalive_time|keepalive_intvl|keepalive_probes|rmem|wmem))$", refuses: others, message: ".securityContext.sysctls[].name: is no safe sysctl; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".serviceAccountName: replaces the account that Fission gives the pod; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".serviceAccount: replaces the account that Fission gives the pod; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".nodeName: bypasses the scheduler and the node's taints; use a nodeSelector"}
    - {pattern: "(?s)^(system-.*)$", refuses: matches, message: ".priorityClassName: lets the pod evict other tenants' pods; remove it, or name a class of the platform's"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.seccompProfile.type: turns off the filter of system calls; use RuntimeDefault"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.appArmorProfile.type: turns off AppArmor; use RuntimeDefault"}
    - {pattern: "(?s)^(container(_init|_kvm|_engine)?_t)$", refuses: others, message: ".securityContext.seLinuxOptions.type: lifts SELinux's confinement; use container_t"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.user: raises the container's privileges; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.role: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.windowsOptions.hostProcess: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.privileged: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.allowPrivilegeEscalation: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)$", refuses: others, message: ".securityContext.capabilities.add[]: raises the container's privileges; add only what the baseline Pod Security Standard allows, such as NET_BIND_SERVICE"}
    - {pattern: "(?s)^(Default)$", refuses: others, message: ".securityContext.procMount: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(0)$", refuses: others, message: ".ports[].hostPort: takes a port of the node; remove it, and call the function through a route"}
    - {pattern: "(?s)^()$", refuses: others, message: ".livenessProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".livenessProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".readinessProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".readinessProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".startupProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".startupProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.postStart.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.postStart.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.preStop.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.preStop.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.seccompProfile.type: turns off the filter of system calls; use RuntimeDefault"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.appArmorProfile.type: turns off AppArmor; use RuntimeDefault"}
    - {pattern: "(?s)^(container(_init|_kvm|_engine)?_t)$", refuses: others, message: ".securityContext.seLinuxOptions.type: lifts SELinux's confinement; use container_t"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.user: raises the container's privileges; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.role: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.windowsOptions.hostProcess: raises the container's privileges; remove it"}
  values: >-
    ([{'at': dyn('spec'), 'of': dyn(spec)}]).filter(x, x.of != null).map(x,
    [[dyn(0), x.at, dyn(dyn(x.of.?environment.orValue(null)).?name.orValue('')), dyn(x.of.?environment[?'namespace'].orValue(null))]] +
    [[dyn(1), x.at, dyn(dyn(x.of.?package.?packageref.orValue(null)).?name.orValue('')), dyn(x.of.?package.?packageref[?'namespace'].orValue(null))]] +
    (dyn(x.of.?secrets.orValue(null)) == null ? dyn([]) : dyn(x.of.?secrets.orValue(null))).map(i, [dyn(2), x.at, dyn(dyn(i).?name.orValue('')), dyn(i[?'namespace'].orValue(null))]) +
    (dyn(x.of.?configmaps.orValue(null)) == null ? dyn([]) : dyn(x.of.?configmaps.orValue(null))).map(i, [dyn(3), x.at, dyn(dyn(i).?name.orValue('')), dyn(i[?'namespace'].orValue(null))])) +
    ([{'at': dyn('spec.podspec'), 'of': dyn(spec.?podspec.orValue(null))}]).filter(x, x.of != null).map(x,
    [[dyn(4), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostNetwork.orValue(null))]] +
    [[dyn(5), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostPID.orValue(null))]] +
    [[dyn(6), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostIPC.orValue(null))]] +
    (dyn(x.of.?volumes.orValue(null)) == null ? dyn([]) : dyn(x.of.?volumes.orValue(null))).map(i, [dyn(7), x.at, dyn(x.of.?name.orValue('')), dyn(i.?hostPath.?path.orValue(null))]) +
    (dyn(x.of.?securityContext.?sysctls.orValue(null)) == null ? dyn([]) : dyn(x.of.?securityContext.?sysctls.orValue(null))).map(i, [dyn(8), x.at, dyn(x.of.?name.orValue('')), dyn(i.?name.orValue(null))]) +
    [[dyn(9), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?serviceAccountName.orValue(null))]] +
    [[dyn(10), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?serviceAccount.orValue(null))]] +
    [[dyn(11), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?nodeName.orValue(null))]] +
    [[dyn(12), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?priorityClassName.orValue(null))]] +
    [[dyn(13), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seccompProfile.?type.orValue(null))]] +
    [[dyn(14), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?appArmorProfile.?type.orValue(null))]] +
    [[dyn(15), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?type.orValue(null))]] +
    [[dyn(16), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?user.orValue(null))]] +
    [[dyn(17), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?role.orValue(null))]] +
    [[dyn(18), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?windowsOptions.?hostProcess.orValue(null))]]) +
    ((dyn(spec.?podspec.?containers.orValue(null)) == null ? dyn([]) : dyn(spec.?podspec.?containers.orValue(null))).map(i, {'at': dyn('spec.podspec.containers[]'), 'of': dyn(i)}) +
    (dyn(spec.?podspec.?initContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?podspec.?initContainers.orValue(null))).map(i, {'at': dyn('spec.podspec.initContainers[]'), 'of': dyn(i)}) +
    (dyn(spec.?podspec.?ephemeralContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?podspec.?ephemeralContainers.orValue(null))).map(i, {'at': dyn('spec.podspec.ephemeralContainers[]'), 'of': dyn(i)})).filter(x, x.of != null).map(x,
    [[dyn(19), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?privileged.orValue(null))]] +
    [[dyn(20), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?allowPrivilegeEscalation.orValue(null))]] +
    (dyn(x.of.?securityContext.?capabilities.?add.orValue(null)) == null ? dyn([]) : dyn(x.of.?securityContext.?capabilities.?add.orValue(null))).map(i, [dyn(21), x.at, dyn(x.of.?name.orValue('')), dyn(i)]) +
    [[dyn(22), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?procMount.orValue(null))]] +
    (dyn(x.of.?ports.orValue(null)) == null ? dyn([]) : dyn(x.of.?ports.orValue(null))).map(i, [dyn(23), x.at, dyn(x.of.?name.orValue('')), dyn(i.?hostPort.orValue(null))]) +
    [[dyn(24), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?livenessProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(25), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?livenessProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(26), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?readinessProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(27), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?readinessProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(28), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?startupProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(29), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?startupProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(30), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?postStart.?httpGet.?host.orValue(null))]] +
    [[dyn(31), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?postStart.?tcpSocket.?host.orValue(null))]] +
    [[dyn(32), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?preStop.?httpGet.?host.orValue(null))]] +
    [[dyn(33), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?preStop.?tcpSocket.?host.orValue(null))]] +
    [[dyn(34), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seccompProfile.?type.orValue(null))]] +
    [[dyn(35), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?appArmorProfile.?type.orValue(null))]] +
    [[dyn(36), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?type.orValue(null))]] +
    [[dyn(37), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?user.orValue(null))]] +
    [[dyn(38), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?role.orValue(null))]] +
    [[dyn(39), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?windowsOptions.?hostProcess.orValue(null))]])

kuberneteswatchtriggers:
  marksPods: false
  rules:
    - {pattern: "(?s)^((?i)(.*(/|%2f))?([.]|%2e){2}((/|%2f|[?#]).*)?)$", refuses: matches, message: ".functionref.name: leads out of the function's own path; remove the dots"}
  values: >-
    ([{'at': dyn('spec'), 'of': dyn(spec)}]).filter(x, x.of != null).map(x,
    [[dyn(0), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?functionref.?name.orValue(null))]])

messagequeuetriggers:
  marksPods: false
  rules:
    - {pattern: "(?s)^((?i)(.*(/|%2f))?([.]|%2e){2}((/|%2f|[?#]).*)?)$", refuses: matches, message: ".functionref.name: leads out of the function's own path; remove the dots"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostNetwork: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostPID: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostIPC: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".volumes[].hostPath.path: mounts the node's files; use another kind of volume"}
    - {pattern: "(?s)^(kernel.shm_rmid_forced|net.ipv4.(ip_local_port_range|ip_local_reserved_ports|ip_unprivileged_port_start|ping_group_range)|net.ipv4.tcp_(syncookies|fin_timeout|keepalive_time|keepalive_intvl|keepalive_probes|rmem|wmem))$", refuses: others, message: ".securityContext.sysctls[].name: is no safe sysctl; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".serviceAccountName: replaces the account that Fission gives the pod; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".serviceAccount: replaces the account that Fission gives the pod; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".nodeName: bypasses the scheduler and the node's taints; use a nodeSelector"}
    - {pattern: "(?s)^(system-.*)$", refuses: matches, message: ".priorityClassName: lets the pod evict other tenants' pods; remove it, or name a class of the platform's"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.seccompProfile.type: turns off the filter of system calls; use RuntimeDefault"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.appArmorProfile.type: turns off AppArmor; use RuntimeDefault"}
    - {pattern: "(?s)^(container(_init|_kvm|_engine)?_t)$", refuses: others, message: ".securityContext.seLinuxOptions.type: lifts SELinux's confinement; use container_t"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.user: raises the container's privileges; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.role: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.windowsOptions.hostProcess: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.privileged: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.allowPrivilegeEscalation: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)$", refuses: others, message: ".securityContext.capabilities.add[]: raises the container's privileges; add only what the baseline Pod Security Standard allows, such as NET_BIND_SERVICE"}
    - {pattern: "(?s)^(Default)$", refuses: others, message: ".securityContext.procMount: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(0)$", refuses: others, message: ".ports[].hostPort: takes a port of the node; remove it, and call the function through a route"}
    - {pattern: "(?s)^()$", refuses: others, message: ".livenessProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".livenessProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".readinessProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".readinessProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".startupProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".startupProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.postStart.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.postStart.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.preStop.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.preStop.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.seccompProfile.type: turns off the filter of system calls; use RuntimeDefault"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.appArmorProfile.type: turns off AppArmor; use RuntimeDefault"}
    - {pattern: "(?s)^(container(_init|_kvm|_engine)?_t)$", refuses: others, message: ".securityContext.seLinuxOptions.type: lifts SELinux's confinement; use container_t"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.user: raises the container's privileges; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.role: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.windowsOptions.hostProcess: raises the container's privileges; remove it"}
  values: >-
    ([{'at': dyn('spec'), 'of': dyn(spec)}]).filter(x, x.of != null).map(x,
    [[dyn(0), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?functionref.?name.orValue(null))]]) +
    ([{'at': dyn('spec.podspec'), 'of': dyn(spec.?podspec.orValue(null))}]).filter(x, x.of != null).map(x,
    [[dyn(1), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostNetwork.orValue(null))]] +
    [[dyn(2), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostPID.orValue(null))]] +
    [[dyn(3), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostIPC.orValue(null))]] +
    (dyn(x.of.?volumes.orValue(null)) == null ? dyn([]) : dyn(x.of.?volumes.orValue(null))).map(i, [dyn(4), x.at, dyn(x.of.?name.orValue('')), dyn(i.?hostPath.?path.orValue(null))]) +
    (dyn(x.of.?securityContext.?sysctls.orValue(null)) == null ? dyn([]) : dyn(x.of.?securityContext.?sysctls.orValue(null))).map(i, [dyn(5), x.at, dyn(x.of.?name.orValue('')), dyn(i.?name.orValue(null))]) +
    [[dyn(6), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?serviceAccountName.orValue(null))]] +
    [[dyn(7), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?serviceAccount.orValue(null))]] +
    [[dyn(8), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?nodeName.orValue(null))]] +
    [[dyn(9), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?priorityClassName.orValue(null))]] +
    [[dyn(10), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seccompProfile.?type.orValue(null))]] +
    [[dyn(11), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?appArmorProfile.?type.orValue(null))]] +
    [[dyn(12), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?type.orValue(null))]] +
    [[dyn(13), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?user.orValue(null))]] +
    [[dyn(14), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?role.orValue(null))]] +
    [[dyn(15), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?windowsOptions.?hostProcess.orValue(null))]]) +
    ((dyn(spec.?podspec.?containers.orValue(null)) == null ? dyn([]) : dyn(spec.?podspec.?containers.orValue(null))).map(i, {'at': dyn('spec.podspec.containers[]'), 'of': dyn(i)}) +
    (dyn(spec.?podspec.?initContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?podspec.?initContainers.orValue(null))).map(i, {'at': dyn('spec.podspec.initContainers[]'), 'of': dyn(i)}) +
    (dyn(spec.?podspec.?ephemeralContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?podspec.?ephemeralContainers.orValue(null))).map(i, {'at': dyn('spec.podspec.ephemeralContainers[]'), 'of': dyn(i)})).filter(x, x.of != null).map(x,
    [[dyn(16), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?privileged.orValue(null))]] +
    [[dyn(17), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?allowPrivilegeEscalation.orValue(null))]] +
    (dyn(x.of.?securityContext.?capabilities.?add.orValue(null)) == null ? dyn([]) : dyn(x.of.?securityContext.?capabilities.?add.orValue(null))).map(i, [dyn(18), x.at, dyn(x.of.?name.orValue('')), dyn(i)]) +
    [[dyn(19), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?procMount.orValue(null))]] +
    (dyn(x.of.?ports.orValue(null)) == null ? dyn([]) : dyn(x.of.?ports.orValue(null))).map(i, [dyn(20), x.at, dyn(x.of.?name.orValue('')), dyn(i.?hostPort.orValue(null))]) +
    [[dyn(21), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?livenessProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(22), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?livenessProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(23), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?readinessProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(24), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?readinessProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(25), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?startupProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(26), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?startupProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(27), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?postStart.?httpGet.?host.orValue(null))]] +
    [[dyn(28), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?postStart.?tcpSocket.?host.orValue(null))]] +
    [[dyn(29), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?preStop.?httpGet.?host.orValue(null))]] +
    [[dyn(30), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?preStop.?tcpSocket.?host.orValue(null))]] +
    [[dyn(31), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seccompProfile.?type.orValue(null))]] +
    [[dyn(32), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?appArmorProfile.?type.orValue(null))]] +
    [[dyn(33), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?type.orValue(null))]] +
    [[dyn(34), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?user.orValue(null))]] +
    [[dyn(35), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?role.orValue(null))]] +
    [[dyn(36), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?windowsOptions.?hostProcess.orValue(null))]])

timetriggers:
  marksPods: false
  rules:
    - {pattern: "(?s)^((?i)(.*(/|%2f))?([.]|%2e){2}((/|%2f|[?#]).*)?)$", refuses: matches, message: ".functionref.name: leads out of the function's own path; remove the dots"}
    - {pattern: "(?s)^((?i)(.*(/|%2f))?([.]|%2e){2}((/|%2f|[?#]).*)?)$", refuses: matches, message: ".subpath: leads out of the function's own path; remove the dots"}
  values: >-
    ([{'at': dyn('spec'), 'of': dyn(spec)}]).filter(x, x.of != null).map(x,
    [[dyn(0), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?functionref.?name.orValue(null))]] +
    [[dyn(1), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?subpath.orValue(null))]])

functionversions:
  marksPods: false
  rules:
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".snapshot.environment.namespace: names another namespace; leave it empty, or name the object's own"}
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".snapshot.package.packageref.namespace: names another namespace; leave it empty, or name the object's own"}
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".snapshot.secrets[].namespace: names another namespace; leave it empty, or name the object's own"}
    - {pattern: "(?s)^(${namespace})$", refuses: others, message: ".snapshot.configmaps[].namespace: names another namespace; leave it empty, or name the object's own"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostNetwork: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostPID: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".hostIPC: shares a namespace of the node; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".volumes[].hostPath.path: mounts the node's files; use another kind of volume"}
    - {pattern: "(?s)^(kernel.shm_rmid_forced|net.ipv4.(ip_local_port_range|ip_local_reserved_ports|ip_unprivileged_port_start|ping_group_range)|net.ipv4.tcp_(syncookies|fin_timeout|keepalive_time|keepalive_intvl|keepalive_probes|rmem|wmem))$", refuses: others, message: ".securityContext.sysctls[].name: is no safe sysctl; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".serviceAccountName: replaces the account that Fission gives the pod; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".serviceAccount: replaces the account that Fission gives the pod; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".nodeName: bypasses the scheduler and the node's taints; use a nodeSelector"}
    - {pattern: "(?s)^(system-.*)$", refuses: matches, message: ".priorityClassName: lets the pod evict other tenants' pods; remove it, or name a class of the platform's"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.seccompProfile.type: turns off the filter of system calls; use RuntimeDefault"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.appArmorProfile.type: turns off AppArmor; use RuntimeDefault"}
    - {pattern: "(?s)^(container(_init|_kvm|_engine)?_t)$", refuses: others, message: ".securityContext.seLinuxOptions.type: lifts SELinux's confinement; use container_t"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.user: raises the container's privileges; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.role: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.windowsOptions.hostProcess: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.privileged: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.allowPrivilegeEscalation: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)$", refuses: others, message: ".securityContext.capabilities.add[]: raises the container's privileges; add only what the baseline Pod Security Standard allows, such as NET_BIND_SERVICE"}
    - {pattern: "(?s)^(Default)$", refuses: others, message: ".securityContext.procMount: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(0)$", refuses: others, message: ".ports[].hostPort: takes a port of the node; remove it, and call the function through a route"}
    - {pattern: "(?s)^()$", refuses: others, message: ".livenessProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".livenessProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".readinessProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".readinessProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".startupProbe.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".startupProbe.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.postStart.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.postStart.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.preStop.httpGet.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".lifecycle.preStop.tcpSocket.host: has the node connect to another host; remove it"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.seccompProfile.type: turns off the filter of system calls; use RuntimeDefault"}
    - {pattern: "(?s)^(RuntimeDefault|Localhost)$", refuses: others, message: ".securityContext.appArmorProfile.type: turns off AppArmor; use RuntimeDefault"}
    - {pattern: "(?s)^(container(_init|_kvm|_engine)?_t)$", refuses: others, message: ".securityContext.seLinuxOptions.type: lifts SELinux's confinement; use container_t"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.user: raises the container's privileges; remove it"}
    - {pattern: "(?s)^()$", refuses: others, message: ".securityContext.seLinuxOptions.role: raises the container's privileges; remove it"}
    - {pattern: "(?s)^(false)$", refuses: others, message: ".securityContext.windowsOptions.hostProcess: raises the container's privileges; remove it"}
  values: >-
    ([{'at': dyn('spec'), 'of': dyn(spec)}]).filter(x, x.of != null).map(x,
    [[dyn(0), x.at, dyn(dyn(x.of.?snapshot.?environment.orValue(null)).?name.orValue('')), dyn(x.of.?snapshot.?environment[?'namespace'].orValue(null))]] +
    [[dyn(1), x.at, dyn(dyn(x.of.?snapshot.?package.?packageref.orValue(null)).?name.orValue('')), dyn(x.of.?snapshot.?package.?packageref[?'namespace'].orValue(null))]] +
    (dyn(x.of.?snapshot.?secrets.orValue(null)) == null ? dyn([]) : dyn(x.of.?snapshot.?secrets.orValue(null))).map(i, [dyn(2), x.at, dyn(dyn(i).?name.orValue('')), dyn(i[?'namespace'].orValue(null))]) +
    (dyn(x.of.?snapshot.?configmaps.orValue(null)) == null ? dyn([]) : dyn(x.of.?snapshot.?configmaps.orValue(null))).map(i, [dyn(3), x.at, dyn(dyn(i).?name.orValue('')), dyn(i[?'namespace'].orValue(null))])) +
    ([{'at': dyn('spec.snapshot.podspec'), 'of': dyn(spec.?snapshot.?podspec.orValue(null))}]).filter(x, x.of != null).map(x,
    [[dyn(4), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostNetwork.orValue(null))]] +
    [[dyn(5), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostPID.orValue(null))]] +
    [[dyn(6), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?hostIPC.orValue(null))]] +
    (dyn(x.of.?volumes.orValue(null)) == null ? dyn([]) : dyn(x.of.?volumes.orValue(null))).map(i, [dyn(7), x.at, dyn(x.of.?name.orValue('')), dyn(i.?hostPath.?path.orValue(null))]) +
    (dyn(x.of.?securityContext.?sysctls.orValue(null)) == null ? dyn([]) : dyn(x.of.?securityContext.?sysctls.orValue(null))).map(i, [dyn(8), x.at, dyn(x.of.?name.orValue('')), dyn(i.?name.orValue(null))]) +
    [[dyn(9), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?serviceAccountName.orValue(null))]] +
    [[dyn(10), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?serviceAccount.orValue(null))]] +
    [[dyn(11), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?nodeName.orValue(null))]] +
    [[dyn(12), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?priorityClassName.orValue(null))]] +
    [[dyn(13), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seccompProfile.?type.orValue(null))]] +
    [[dyn(14), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?appArmorProfile.?type.orValue(null))]] +
    [[dyn(15), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?type.orValue(null))]] +
    [[dyn(16), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?user.orValue(null))]] +
    [[dyn(17), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?role.orValue(null))]] +
    [[dyn(18), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?windowsOptions.?hostProcess.orValue(null))]]) +
    ((dyn(spec.?snapshot.?podspec.?containers.orValue(null)) == null ? dyn([]) : dyn(spec.?snapshot.?podspec.?containers.orValue(null))).map(i, {'at': dyn('spec.snapshot.podspec.containers[]'), 'of': dyn(i)}) +
    (dyn(spec.?snapshot.?podspec.?initContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?snapshot.?podspec.?initContainers.orValue(null))).map(i, {'at': dyn('spec.snapshot.podspec.initContainers[]'), 'of': dyn(i)}) +
    (dyn(spec.?snapshot.?podspec.?ephemeralContainers.orValue(null)) == null ? dyn([]) : dyn(spec.?snapshot.?podspec.?ephemeralContainers.orValue(null))).map(i, {'at': dyn('spec.snapshot.podspec.ephemeralContainers[]'), 'of': dyn(i)})).filter(x, x.of != null).map(x,
    [[dyn(19), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?privileged.orValue(null))]] +
    [[dyn(20), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?allowPrivilegeEscalation.orValue(null))]] +
    (dyn(x.of.?securityContext.?capabilities.?add.orValue(null)) == null ? dyn([]) : dyn(x.of.?securityContext.?capabilities.?add.orValue(null))).map(i, [dyn(21), x.at, dyn(x.of.?name.orValue('')), dyn(i)]) +
    [[dyn(22), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?procMount.orValue(null))]] +
    (dyn(x.of.?ports.orValue(null)) == null ? dyn([]) : dyn(x.of.?ports.orValue(null))).map(i, [dyn(23), x.at, dyn(x.of.?name.orValue('')), dyn(i.?hostPort.orValue(null))]) +
    [[dyn(24), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?livenessProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(25), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?livenessProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(26), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?readinessProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(27), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?readinessProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(28), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?startupProbe.?httpGet.?host.orValue(null))]] +
    [[dyn(29), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?startupProbe.?tcpSocket.?host.orValue(null))]] +
    [[dyn(30), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?postStart.?httpGet.?host.orValue(null))]] +
    [[dyn(31), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?postStart.?tcpSocket.?host.orValue(null))]] +
    [[dyn(32), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?preStop.?httpGet.?host.orValue(null))]] +
    [[dyn(33), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?lifecycle.?preStop.?tcpSocket.?host.orValue(null))]] +
    [[dyn(34), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seccompProfile.?type.orValue(null))]] +
    [[dyn(35), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?appArmorProfile.?type.orValue(null))]] +
    [[dyn(36), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?type.orValue(null))]] +
    [[dyn(37), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?user.orValue(null))]] +
    [[dyn(38), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?seLinuxOptions.?role.orValue(null))]] +
    [[dyn(39), x.at, dyn(x.of.?name.orValue('')), dyn(x.of.?securityContext.?windowsOptions.?hostProcess.orValue(null))]])
