---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: widgets.soak.example.com
spec:
  group: soak.example.com
  names:
    kind: Widget
    listKind: WidgetList
    plural: widgets
    singular: widget
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: |-
          Widget is the primary. Without on=generation, a relist would wake every Widget and so heal the
          very losses that the soak looks for.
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
            description: WidgetSpec names what a Widget depends on.
            properties:
              config:
                type: string
              members:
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
              replicas:
                description: Replicas asks for a Deployment.
                format: int32
                type: integer
              secret:
                type: string
              shared:
                description: Shared is the number of ConfigMaps, Secrets and groups
                  that a value can stand for.
                type: integer
              value:
                description: Value is copied to the owned ConfigMap.
                type: string
            required:
            - config
            - members
            - secret
            - shared
            - value
            type: object
          status:
            description: WidgetStatus is what the latest run saw. Lists hold name=value,
              in order.
            properties:
              claims:
                items:
                  type: string
                type: array
              config:
                type: string
              members:
                items:
                  type: string
                type: array
              observedGeneration:
                format: int64
                type: integer
              replicas:
                description: Replicas is from the Deployment's status, which kube-controller-manager
                  writes.
                format: int32
                type: integer
              secret:
                type: string
              trail:
                description: |-
                  Trail has what three hops find: the ConfigMap that the value stands for, the Secret that its value stands
                  for, and the Pods in the group that this one's stands for. It ends at an object that is missing.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
