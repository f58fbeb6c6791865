---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: soak
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  - secrets
  verbs:
  - get
  - list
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
  - soak.example.com
  resources:
  - claims
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - soak.example.com
  resources:
  - widgets
  verbs:
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - soak.example.com
  resources:
  - widgets/finalizers
  verbs:
  - update
- apiGroups:
  - soak.example.com
  resources:
  - widgets/status
  verbs:
  - get
  - patch
  - update
