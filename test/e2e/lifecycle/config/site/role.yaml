---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: site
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
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - lifecycle.example.com
  resources:
  - sites
  verbs:
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - lifecycle.example.com
  resources:
  - sites/status
  verbs:
  - get
  - patch
  - update
