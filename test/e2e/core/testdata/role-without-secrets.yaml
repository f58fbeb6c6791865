apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: without-secrets
rules:
  - apiGroups: [core.example.com]
    resources: [feeds, apps, apps/status]
    verbs: [get, list, watch, patch]
  - apiGroups: ["", apps]
    resources: [configmaps, deployments]
    verbs: [get, list, watch]
