---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zone
rules:
- apiGroups:
  - lifecycle.example.com
  resources:
  - zones
  verbs:
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - lifecycle.example.com
  resources:
  - zones/status
  verbs:
  - get
  - patch
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: zone
  namespace: default
rules:
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
