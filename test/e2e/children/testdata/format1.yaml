# Stored format 1, as Kubernetes 1.34 returned it, without managedFields. Every release has to recognise these objects.
apiVersion: children.example.com/v1
kind: Parent
metadata:
  creationTimestamp: "2027-01-04T12:30:42Z"
  finalizers:
  - children.example.com/cleanup
  generation: 1
  name: p
  namespace: test-kk7xq
  resourceVersion: "221"
  uid: f13c1b25-f0c7-4e04-a8eb-c57e854cb046
spec: {}
---
apiVersion: v1
data:
  key: Y2VydGlmaWNhdGU=
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T12:30:42Z"
  name: tls
  namespace: test-kk7xq
  resourceVersion: "220"
  uid: f927d165-583d-4b90-ba05-4e39f5341a18
type: Opaque
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    kindred.dev/applied: 3c231eaad1ef964bee0eb1b334c0944d
    kindred.dev/child: parent/Deployment/0012a54028d5fcb0
  creationTimestamp: "2027-01-04T12:30:42Z"
  generation: 1
  name: web
  namespace: test-kk7xq
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f13c1b25-f0c7-4e04-a8eb-c57e854cb046
  resourceVersion: "236"
  uid: 7d5bdf32-1735-4db6-b450-5bbd2bd28191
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
        digest: d74076da98402157f236a05bfd7875fc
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
  - lastTransitionTime: "2027-01-04T12:30:42Z"
    lastUpdateTime: "2027-01-04T12:30:42Z"
    message: Deployment does not have minimum availability.
    reason: MinimumReplicasUnavailable
    status: "False"
    type: Available
  - lastTransitionTime: "2027-01-04T12:30:42Z"
    lastUpdateTime: "2027-01-04T12:30:42Z"
    message: ReplicaSet "web-55bf84dccb" is progressing.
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
    kindred.dev/applied: 3cb39aded3886ac47715e2a9c299b6b1
    kindred.dev/child: parent/Service/de786c3461c12589
  creationTimestamp: "2027-01-04T12:30:42Z"
  name: web
  namespace: test-kk7xq
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f13c1b25-f0c7-4e04-a8eb-c57e854cb046
  resourceVersion: "225"
  uid: 7c8ca1fb-cc23-4d83-9d62-ace3ea6e1f01
spec:
  clusterIP: 10.0.0.188
  clusterIPs:
  - 10.0.0.188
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
    kindred.dev/applied: 07c999f7f6889d90778e98ff30024dd3
    kindred.dev/child: parent/StatefulSet/9ed2189dbea5b48e
  creationTimestamp: "2027-01-04T12:30:42Z"
  generation: 1
  name: db
  namespace: test-kk7xq
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f13c1b25-f0c7-4e04-a8eb-c57e854cb046
  resourceVersion: "229"
  uid: 3bf1efbd-08c9-4aa3-916d-ac9b379cf3fc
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
    kindred.dev/applied: c4976482a86f9d18cfea10bf8059ad96
    kindred.dev/child: parent/Secret/95be650bb85345f1
  creationTimestamp: "2027-01-04T12:30:42Z"
  name: s
  namespace: test-kk7xq
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f13c1b25-f0c7-4e04-a8eb-c57e854cb046
  resourceVersion: "233"
  uid: 30f1f396-8635-4675-89e1-814343ad1e24
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    kindred.dev/child: parent/Secret/abad802b93f28183
  creationTimestamp: "2027-01-04T12:30:42Z"
  name: ensured
  namespace: test-kk7xq
  ownerReferences:
  - apiVersion: children.example.com/v1
    blockOwnerDeletion: true
    controller: true
    kind: Parent
    name: p
    uid: f13c1b25-f0c7-4e04-a8eb-c57e854cb046
  resourceVersion: "235"
  uid: 14617664-f809-4fc6-a27c-71ab749852a3
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    kindred.dev/applied: b9b2e335d50f7f8136026fc115bb106a
    kindred.dev/child: parent/ClusterRole/4826100a88783277
    kindred.dev/owner: Parent.children.example.com/test-kk7xq/p/f13c1b25-f0c7-4e04-a8eb-c57e854cb046
  creationTimestamp: "2027-01-04T12:30:42Z"
  labels:
    kindred.dev/owner-uid: f13c1b25-f0c7-4e04-a8eb-c57e854cb046
  name: format-1
  resourceVersion: "237"
  uid: 58a368bf-452f-4037-99fb-7551a54147b5
rules: null
