---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: devices.children.example.com
spec:
  group: children.example.com
  names:
    kind: Device
    listKind: DeviceList
    plural: devices
    singular: device
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Device is another operator's kind, with fields that are awkward
          to apply.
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
          spec:
            description: DeviceSpec has required fields whose zero is valid, and types
              that encode themselves.
            properties:
              count:
                format: int32
                type: integer
              enabled:
                type: boolean
              extra:
                description: Spec is a number that a test raises.
                properties:
                  revision:
                    type: integer
                type: object
              headers:
                items:
                  description: HTTPHeader describes a custom header to be used in
                    HTTP probes
                  properties:
                    name:
                      description: |-
                        The header field name.
                        This will be canonicalized upon output, so case-variant names will be understood as the same header.
                      type: string
                    value:
                      description: The header field value
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
              interval:
                type: string
              limits:
                description: Spec is a number that a test raises.
                properties:
                  revision:
                    type: integer
                type: object
              mode:
                default: auto
                type: string
              raw:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              selector:
                description: |-
                  A label selector is a label query over a set of resources. The result of matchLabels and
                  matchExpressions are ANDed. An empty label selector matches all objects. A null
                  label selector matches no objects.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              timeout:
                type: string
              values:
                x-kubernetes-preserve-unknown-fields: true
            required:
            - count
            - enabled
            - interval
            - limits
            - selector
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
