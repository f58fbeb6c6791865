apiVersion: shop.example.com/v1
kind: Store
metadata:
  name: corner
spec:
  catalog: prices
  credentials:
    name: payments
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: prices
data:
  index.html: "Tea: 3"
---
apiVersion: v1
kind: Secret
metadata:
  name: payments
stringData:
  token: not-a-real-token
