# Stored format 1, as Kubernetes 1.34 returned it, without managedFields. Every release has to recognise these objects.
apiVersion: children.example.com/v1
kind: Parent
metadata:
  creationTimestamp: "2027-01-04T12:55:00Z"
  finalizers:
  - children.example.com/cleanup
  generation: 1
  name: p
  namespace: test-l7chv
  resourceVersion: "221"
  uid: f754a55e-ffe5-44c1-9d0c-c147f946ef47
spec: {}
---
apiVersion: v1
data:
  key: Y2VydGlmaWNhdGU=
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T12:55:00Z"
  name: tls
  namespace: test-l7chv
  resourceVersion: "220"
  uid: 043e8deb-9be8-4a30-b677-0204d1be1f3c
type: Opaque
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    kindred.dev/applied: 5f74f2cbc9af783ba0f8705768fd395f
    kindred.dev/child: parent/Deployment/6ceac8cb134aa418
  creationTimestamp: "2027-01-04T12:55:00Z"
  generation: 1
  name: web
  namespace: test-l7chv
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f754a55e-ffe5-44c1-9d0c-c147f946ef47
  resourceVersion: "236"
  uid: 73700732-52c0-4919-a189-633b2bd5b259
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        digest: bd17133ddddd0ee5386a1e5689e2ac81
      labels:
        app: web
    spec:
      containers:
      - env:
        - name: A
          value: set
        image: web:1
        imagePullPolicy: IfNotPresent
        name: main
        resources:
          requests:
            cpu: "1"
            memory: 512Mi
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /scratch
          name: scratch
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
      volumes:
      - emptyDir: {}
        name: scratch
status:
  conditions:
  - lastTransitionTime: "2027-01-04T12:55:00Z"
    lastUpdateTime: "2027-01-04T12:55:00Z"
    message: Deployment does not have minimum availability.
    reason: MinimumReplicasUnavailable
    status: "False"
    type: Available
  - lastTransitionTime: "2027-01-04T12:55:00Z"
    lastUpdateTime: "2027-01-04T12:55:00Z"
    message: ReplicaSet "web-b9859c49d" is progressing.
    reason: ReplicaSetUpdated
    status: "True"
    type: Progressing
  observedGeneration: 1
  replicas: 1
  unavailableReplicas: 1
  updatedReplicas: 1
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    kindred.dev/applied: 0ec44e5c9c156bc0b6d6ca2c05731ec9
    kindred.dev/child: parent/Service/464a7ec2a5217346
  creationTimestamp: "2027-01-04T12:55:00Z"
  name: web
  namespace: test-l7chv
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f754a55e-ffe5-44c1-9d0c-c147f946ef47
  resourceVersion: "225"
  uid: 1ed8cafd-2ac7-4c1a-968e-459b2f68c623
spec:
  clusterIP: 10.0.0.108
  clusterIPs:
  - 10.0.0.108
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: port0
    port: 80
    protocol: TCP
    targetPort: 80
  selector:
    app: web
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  annotations:
    kindred.dev/applied: 8de58c31864edfaafc638751ec8510d1
    kindred.dev/child: parent/StatefulSet/7d129fb9ebe770c5
  creationTimestamp: "2027-01-04T12:55:00Z"
  generation: 1
  name: db
  namespace: test-l7chv
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f754a55e-ffe5-44c1-9d0c-c147f946ef47
  resourceVersion: "227"
  uid: 00409905-2378-46a2-8796-503e5ada1c20
spec:
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Retain
    whenScaled: Retain
  podManagementPolicy: OrderedReady
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: db
  serviceName: ""
  template:
    metadata:
      labels:
        app: db
    spec:
      containers:
      - image: web:1
        imagePullPolicy: IfNotPresent
        name: main
        resources:
          requests:
            cpu: "1"
            memory: 512Mi
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - mountPath: /scratch
          name: scratch
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
      volumes:
      - emptyDir: {}
        name: scratch
  updateStrategy:
    rollingUpdate:
      partition: 0
    type: RollingUpdate
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      volumeMode: Filesystem
    status:
      phase: Pending
status:
  availableReplicas: 0
  replicas: 0
---
apiVersion: v1
data:
  key: dmFsdWU=
kind: Secret
metadata:
  annotations:
    kindred.dev/applied: 8c8b9b1714793d5d90db2aa901804615
    kindred.dev/child: parent/Secret/1a6fa85a71addad1
  creationTimestamp: "2027-01-04T12:55:00Z"
  name: s
  namespace: test-l7chv
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f754a55e-ffe5-44c1-9d0c-c147f946ef47
  resourceVersion: "231"
  uid: ecbeaa76-7f51-451e-8ec9-532c3b4d7629
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kindred.dev/child: parent/Secret/18a06312d573239f
  creationTimestamp: "2027-01-04T12:55:00Z"
  name: ensured
  namespace: test-l7chv
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f754a55e-ffe5-44c1-9d0c-c147f946ef47
  resourceVersion: "234"
  uid: 9cf7e09b-a050-41bf-8d7c-853018672e8e
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    kindred.dev/applied: da1c9c53f98a68fd5ba40ace9388fbd4
    kindred.dev/child: parent/ClusterRole/7c82ad1685edb268
    kindred.dev/owner: Parent.children.example.com/test-l7chv/p/f754a55e-ffe5-44c1-9d0c-c147f946ef47
  creationTimestamp: "2027-01-04T12:55:00Z"
  labels:
    kindred.dev/owner-uid: f754a55e-ffe5-44c1-9d0c-c147f946ef47
  name: format-1
  resourceVersion: "237"
  uid: bd9b218f-6c47-4eca-a1d3-92e45ca4aefb
rules: null
