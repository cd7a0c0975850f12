apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {x509: {clientCAFile: keys/ca.crt}}
tlsCertFile: keys/kubelet.crt
tlsPrivateKeyFile: keys/kubelet.key
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
resolvConf: ""
cgroupDriver: cgroupfs
failSwapOn: false
volumePluginDir: /var/lib/kubelet/volume-plugins
# Change nothing on the machine, and need no CAP_SYS_RESOURCE.
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
maxOpenFiles: @MOST_FILES@
# The disk is the machine's, so how full it is says nothing about the lab.
evictionHard: {memory.available: "0%", nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
