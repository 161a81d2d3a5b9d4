apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
# The default is a folder of the host.
volumePluginDir: /var/lib/volume-plugins

tlsCertFile: /run/node/admin.crt
tlsPrivateKeyFile: /run/node/admin.key
authentication:
  x509:
    clientCAFile: /run/node/ca.crt

clusterDomain: cluster.local
clusterDNS: [10.244.0.1]
resolvConf: ""

# The host's disk may be nearly full, and an image that is deleted for that cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 100Mi

# Tests kill a container several times, and would otherwise wait twice as long after each.
featureGates:
  KubeletCrashLoopBackOffMax: true
crashLoopBackOff:
  maxContainerRestartPeriod: 1s
