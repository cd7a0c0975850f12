//! What schedulers read and send, on Kubernetes.
