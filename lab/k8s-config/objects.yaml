# Without this line kubectl takes the file for JSON.
{apiVersion: v1, kind: Namespace, metadata: {name: spark}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: spark}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: spark}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: spark, namespace: spark}]
