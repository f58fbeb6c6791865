---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gauges.lifecycle.example.com
spec:
  group: lifecycle.example.com
  names:
    kind: Gauge
    listKind: GaugeList
    plural: gauges
    singular: gauge
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Gauge has no finalizer, and a status whose zeros mean something.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          status:
            description: GaugeStatus has no observedGeneration.
            properties:
              hosts:
                items:
                  type: string
                type: array
              network:
                description: Network may be stored with more fields than these, as
                  under a newer CRD.
                properties:
                  ip:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              peak:
                nullable: true
                type: string
              phase:
                enum:
                - Filling
                - Full
                type: string
              reading:
                nullable: true
                type: string
              replicas:
                format: int32
                type: integer
              revision:
                type: string
              rows:
                items:
                  description: Row may be too.
                  properties:
                    name:
                      type: string
                    state:
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - hosts
            - reading
            - replicas
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
