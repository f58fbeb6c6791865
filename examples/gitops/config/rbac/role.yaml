---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - gitops.example.com
  resources:
  - holds
  - snapshots
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - gitops.example.com
  resources:
  - releases
  verbs:
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - gitops.example.com
  resources:
  - releases/status
  verbs:
  - get
  - patch
  - update
