---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: silos.lifecycle.example.com
spec:
  group: lifecycle.example.com
  names:
    kind: Silo
    listKind: SiloList
    plural: silos
    singular: silo
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Silo has a status whose zero value is invalid.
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
            description: SiloStatus has lists whose markers are on their type.
            properties:
              color:
                description: Color cannot be empty.
                enum:
                - Red
                - Green
                - Blue
                type: string
              keyed:
                description: Rows merge by name.
                items:
                  description: Port has two possible keys.
                  properties:
                    name:
                      type: string
                    port:
                      format: int32
                      type: integer
                  required:
                  - name
                  - port
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              rekeyed:
                description: Rows merge by name.
                items:
                  description: Port has two possible keys.
                  properties:
                    name:
                      type: string
                    port:
                      format: int32
                      type: integer
                  required:
                  - name
                  - port
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - port
                x-kubernetes-list-type: map
            required:
            - color
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
