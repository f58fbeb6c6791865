---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: shape0s.lifecycle.example.com
spec:
  group: lifecycle.example.com
  names:
    kind: Shape0
    listKind: Shape0List
    plural: shape0s
    singular: shape0
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Shape0 has a random status.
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
            description: Shape0Status is random.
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
                description: Part1 is random.
                properties:
                  f0:
                    items:
                      type: string
                    nullable: true
                    type: array
                  f1:
                    description: Part2 is random.
                    properties:
                      f0:
                        additionalProperties:
                          type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      f1:
                        items:
                          type: string
                        nullable: true
                        type: array
                        x-kubernetes-list-type: set
                    required:
                    - f0
                    - f1
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - f0
                - f1
                type: object
              f1:
                description: Part3 is random.
                properties:
                  f0:
                    description: Color cannot be empty.
                    enum:
                    - Red
                    - Green
                    - Blue
                    type: string
                  f1:
                    description: Part4 is random.
                    nullable: true
                    properties:
                      f0:
                        additionalProperties:
                          type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      f1:
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      f2:
                        type: string
                    required:
                    - f0
                    - f2
                    type: object
                    x-kubernetes-map-type: atomic
                  f2:
                    type: string
                type: object
              f2:
                items:
                  description: Part5 is random.
                  properties:
                    f0:
                      type: string
                    name:
                      type: string
                    port:
                      format: int32
                      type: integer
                  required:
                  - name
                  - port
                  type: object
                nullable: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              f3:
                type: string
              f4:
                description: Part6 is random.
                properties:
                  f0:
                    description: Part7 is random.
                    properties:
                      f0:
                        additionalProperties:
                          type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      f1:
                        type: string
                      f2:
                        additionalProperties:
                          type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      f3:
                        type: string
                    type: object
                  f1:
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - f0
                type: object
                x-kubernetes-map-type: atomic
              f5:
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              f6:
                description: Part8 is random.
                properties:
                  f0:
                    type: boolean
                  f1:
                    description: Part9 is random.
                    nullable: true
                    properties:
                      f0:
                        items:
                          type: string
                        type: array
                      f1:
                        items:
                          type: string
                        nullable: true
                        type: array
                        x-kubernetes-list-type: set
                      f2:
                        type: boolean
                    required:
                    - f1
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
                x-kubernetes-map-type: atomic
            required:
            - f2
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
