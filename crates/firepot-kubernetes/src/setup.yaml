# What a Spark driver needs in its namespace:
#   firepot init --print kubernetes | kubectl apply --namespace NAMESPACE -f -
# Then set spark.kubernetes.authenticate.driver.serviceAccountName to "spark".
#
# For a private registry, also run this, and set spark.kubernetes.container.image.pullSecrets to "registry":
#   kubectl create secret docker-registry registry --namespace NAMESPACE \
#     --docker-server REGISTRY --docker-username USER --docker-password PASSWORD
#
# Whoever submits must be able to create, get, list and delete pods, read pods/log, and create
# services, configmaps and, for --files or forwarded credentials, create and delete secrets.
# Spark 4.2 adds networkpolicies. To delete a run's uploads, `kill` also gets configmaps.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spark
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spark-driver
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, update, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spark-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: spark-driver
subjects:
  - kind: ServiceAccount
    name: spark
