---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- nonResourceURLs:
  - /debug/kindred/*
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - shop.example.com
  resources:
  - stores
  verbs:
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - shop.example.com
  resources:
  - stores/finalizers
  verbs:
  - update
- apiGroups:
  - shop.example.com
  resources:
  - stores/status
  verbs:
  - get
  - patch
  - update
