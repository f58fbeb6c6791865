apiVersion: gitops.example.com/v1
kind: Snapshot
metadata:
  name: main
spec:
  images:
    nginx: nginx:stable
---
apiVersion: gitops.example.com/v1
kind: Release
metadata:
  name: web
spec:
  source:
    name: main
  targets:
    matchLabels:
      app: web
