---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: classes.db.example.com
spec:
  group: db.example.com
  names:
    kind: Class
    listKind: ClassList
    plural: classes
    singular: class
  scope: Cluster
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Class is a flavour of database that an administrator offers.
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
            description: ClassSpec is what the Clusters of a Class share.
            properties:
              image:
                type: string
              license:
                description: license names the Secret whose key "edition" says what
                  the databases may do.
                properties:
                  name:
                    description: name is unique within a namespace to reference a
                      secret resource.
                    type: string
                  namespace:
                    description: namespace defines the space within which the secret
                      name must be unique.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            required:
            - image
            - license
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
