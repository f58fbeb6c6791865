apiVersion: v1
kind: Secret
metadata: {name: license, namespace: default}
stringData: {edition: community}
---
apiVersion: v1
kind: Secret
metadata: {name: orders-tls, namespace: default}
stringData: {tls.crt: replace me, tls.key: replace me}
---
apiVersion: db.example.com/v1
kind: Class
metadata: {name: standard}
spec:
  image: postgres:18
  license: {namespace: default, name: license}
---
apiVersion: db.example.com/v1
kind: Cluster
metadata: {name: orders, namespace: default}
spec: {class: standard, tls: orders-tls, replicas: 2, storage: 1Gi}
