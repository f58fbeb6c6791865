---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: shape3s.lifecycle.example.com
spec:
  group: lifecycle.example.com
  names:
    kind: Shape3
    listKind: Shape3List
    plural: shape3s
    singular: shape3
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Shape3 has a random status.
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
            description: Shape3Status is random.
            properties:
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              f0:
                description: Color cannot be empty.
                enum:
                - Red
                - Green
                - Blue
                type: string
              f1:
                items:
                  description: Part28 is random.
                  properties:
                    f0:
                      additionalProperties:
                        description: Part29 is random.
                        properties:
                          f0:
                            items:
                              type: string
                            type: array
                          f1:
                            items:
                              type: string
                            type: array
                          f2:
                            additionalProperties:
                              format: int32
                              type: integer
                            type: object
                          f3:
                            format: int32
                            nullable: true
                            type: integer
                        required:
                        - f3
                        type: object
                      type: object
                    f1:
                      format: int32
                      type: integer
                    f2:
                      additionalProperties:
                        description: Part30 is random.
                        properties:
                          f0:
                            type: string
                          f1:
                            type: string
                        type: object
                      type: object
                    name:
                      type: string
                    port:
                      format: int32
                      type: integer
                  required:
                  - f1
                  - name
                  - port
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              f2:
                description: Part31 is random.
                properties:
                  f0:
                    additionalProperties:
                      type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  f1:
                    format: int32
                    type: integer
                  f2:
                    type: boolean
                type: object
              f3:
                description: Part32 is random.
                properties:
                  f0:
                    description: Part33 is random.
                    properties:
                      f0:
                        items:
                          type: string
                        nullable: true
                        type: array
                        x-kubernetes-list-type: set
                      f1:
                        additionalProperties:
                          type: string
                        nullable: true
                        type: object
                        x-kubernetes-map-type: atomic
                      f2:
                        type: boolean
                      f3:
                        additionalProperties:
                          type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    required:
                    - f1
                    type: object
                  f1:
                    additionalProperties:
                      description: Part34 is random.
                      properties:
                        f0:
                          type: string
                        f1:
                          type: string
                      type: object
                    type: object
                  f2:
                    items:
                      type: string
                    type: array
                  f3:
                    description: Part35 is random.
                    properties:
                      f0:
                        format: int32
                        minimum: 1
                        type: integer
                      f1:
                        format: int32
                        type: integer
                    type: object
                type: object
              f4:
                type: string
              f5:
                description: Part36 is random.
                properties:
                  f0:
                    items:
                      description: Part37 is random.
                      properties:
                        f0:
                          format: int32
                          minimum: 1
                          type: integer
                        f1:
                          description: Color cannot be empty.
                          enum:
                          - Red
                          - Green
                          - Blue
                          type: string
                        f2:
                          description: Color cannot be empty.
                          enum:
                          - Red
                          - Green
                          - Blue
                          type: string
                        name:
                          type: string
                        port:
                          format: int32
                          type: integer
                      required:
                      - f2
                      - name
                      - port
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  f1:
                    additionalProperties:
                      description: Part38 is random.
                      properties:
                        f0:
                          format: int32
                          minimum: 1
                          type: integer
                        f1:
                          additionalProperties:
                            type: string
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: object
                  f2:
                    format: int32
                    type: integer
                type: object
              f6:
                items:
                  description: Part39 is random.
                  properties:
                    f0:
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    f1:
                      type: boolean
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
