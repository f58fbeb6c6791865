# For each kind, the least that the API server accepts, and a merge patch that changes it outside
# metadata and status. A kind with no change allows none.
Pod:
  object: &pod {spec: {containers: [{name: a, image: a}]}}
  change: {spec: {activeDeadlineSeconds: 5}}
PodTemplate:
  object: {template: *pod}
  change: {template: {spec: {hostname: a}}}
Deployment: &workload
  object: {spec: {selector: {matchLabels: {a: b}}, template: &template {metadata: {labels: {a: b}}, <<: *pod}}}
  change: {spec: {minReadySeconds: 5}}
DaemonSet: *workload
ReplicaSet: *workload
StatefulSet: *workload
ReplicationController: {object: {spec: {template: *template}}, change: {spec: {replicas: 5}}}
Job:
  object: &job {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
  change: {spec: {parallelism: 5}}
CronJob: {object: {spec: {schedule: '@daily', jobTemplate: *job}}, change: {spec: {suspend: true}}}
ControllerRevision: {object: {data: {}, revision: 1}, change: {revision: 2}}
HorizontalPodAutoscaler:
  object: {spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
  change: {spec: {maxReplicas: 2}}
PodDisruptionBudget: {change: {spec: {minAvailable: 1}}}
PriorityClass: {change: {description: a}}
RuntimeClass: {object: {handler: a}, change: {scheduling: {nodeSelector: {a: b}}}}

ConfigMap: {change: {data: {a: b}}}
Secret: {change: {data: {a: YQ==}}}
ServiceAccount: {change: {automountServiceAccountToken: true}}
Namespace: {}
Node: {change: {spec: {unschedulable: true}}}
LimitRange: {change: {spec: {limits: [{type: Container, default: {cpu: 1}}]}}}
ResourceQuota: {change: {spec: {hard: {count/a.example.com: 1}}}}
Event: {object: {involvedObject: {namespace: default}}, change: {message: a}}
Event.events.k8s.io:
  object: {eventTime: '2001-02-03T04:05:06.000000Z', type: Normal, action: a, reason: a, reportingController: a, reportingInstance: a}
  change: {series: {count: 2, lastObservedTime: '2001-02-03T04:05:07.000000Z'}}
Lease: {change: {spec: {holderIdentity: a}}}
LeaseCandidate:
  object: {spec: {leaseName: a, binaryVersion: 1.0.0, emulationVersion: 1.0.0, strategy: OldestEmulationVersion}}
  change: {spec: {binaryVersion: 1.0.1}}

Service: {object: {spec: {type: ExternalName, externalName: a}}, change: {spec: {externalName: b}}}
Endpoints: {change: {subsets: [{addresses: [{ip: 192.0.2.1}]}]}}
EndpointSlice: {object: {addressType: IPv4}, change: {endpoints: [{addresses: [192.0.2.1]}]}}
Ingress:
  object: {spec: {defaultBackend: {service: {name: a, port: {number: 1}}}}}
  change: {spec: {ingressClassName: a}}
IngressClass: {object: {spec: {controller: example.com/a}}, change: {spec: {parameters: {kind: A, name: a}}}}
NetworkPolicy: {change: {spec: {podSelector: {matchLabels: {a: b}}}}}
IPAddress: {object: {metadata: {name: 192.0.2.1}, spec: {parentRef: {resource: services, name: a}}}}
ServiceCIDR: {object: {spec: {cidrs: [192.0.2.0/24]}}, change: {spec: {cidrs: [192.0.2.0/24, '2001:db8::/112']}}}

PersistentVolume:
  object: {spec: {capacity: {storage: 1}, accessModes: [ReadWriteOnce], hostPath: {path: /a}}}
  change: {spec: {capacity: {storage: 2}}}
PersistentVolumeClaim:
  object: {spec: {resources: {requests: {storage: 1}}, accessModes: [ReadWriteOnce]}}
  change: {spec: {volumeName: a}}
StorageClass: {object: {provisioner: a}, change: {allowVolumeExpansion: true}}
CSIDriver: {change: {spec: {requiresRepublish: true}}}
CSINode: {change: {spec: {drivers: [{name: a, nodeID: a}]}}}
CSIStorageCapacity: {object: {storageClassName: a}, change: {capacity: 1}}
VolumeAttachment: {object: {spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}}
VolumeAttributesClass: {object: {driverName: a, parameters: {a: b}}}

DeviceClass: {change: {spec: {selectors: [{cel: {expression: 'true'}}]}}}
DeviceTaintRule: {object: {spec: {taint: {key: a, effect: NoSchedule}}}, change: {spec: {taint: {key: b}}}}
ResourceClaim: {}
ResourceClaimTemplate: {}
ResourceSlice:
  object: {spec: {driver: a, allNodes: true, pool: {name: a, resourceSliceCount: 1}}}
  change: {spec: {pool: {generation: 2}}}

Role: &role {change: {rules: [{apiGroups: [a], resources: [a], verbs: [get]}]}}
ClusterRole: *role
RoleBinding: &binding {object: {roleRef: {kind: ClusterRole, name: a}}, change: {subjects: [{kind: User, name: a}]}}
ClusterRoleBinding: *binding

ValidatingWebhookConfiguration: &webhooks
  change: {webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: a}}}]}
MutatingWebhookConfiguration: *webhooks
ValidatingAdmissionPolicy:
  object:
    spec:
      matchConstraints: &constraints {resourceRules: [{apiGroups: [a], apiVersions: [v1], resources: [a], operations: [CREATE]}]}
      validations: [{expression: 'true'}]
  change: {spec: {failurePolicy: Ignore}}
MutatingAdmissionPolicy:
  object: {spec: {matchConstraints: *constraints, reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{}]'}}]}}
  change: {spec: {failurePolicy: Ignore}}
ValidatingAdmissionPolicyBinding: {object: {spec: {policyName: a, validationActions: [Warn]}}, change: {spec: {policyName: b}}}
MutatingAdmissionPolicyBinding: {object: {spec: {policyName: a}}, change: {spec: {policyName: b}}}

FlowSchema: {object: {spec: {priorityLevelConfiguration: {name: a}}}, change: {spec: {matchingPrecedence: 5}}}
PriorityLevelConfiguration:
  object: {spec: {type: Limited, limited: {limitResponse: {type: Reject}}}}
  change: {spec: {limited: {lendablePercent: 5}}}
CustomResourceDefinition:
  object:
    metadata: {name: things.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {kind: Thing, plural: things}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  change: {spec: {names: {shortNames: [a]}}}
APIService:
  object: {metadata: {name: v1.example.org}, spec: {group: example.org, version: v1, groupPriorityMinimum: 1, versionPriority: 1}}
  change: {spec: {versionPriority: 2}}
StorageVersion: {object: {metadata: {name: example.com.things}}}
StorageVersionMigration: {object: {spec: {resource: {version: v1, resource: things}}}}

CertificateSigningRequest:
  object:
    spec:
      signerName: example.com/a
      usages: [client auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXhNQllUQXFNQVVHQXl0bGNBTWhBRHRxSjd6T3RxUXRZcU9vMENwdkRYTmxNaFYzSGVKRHBqckFTS0dMV2RvcG9BQXdCUVlESzJWd0EwRUFmUDlFR2xoYWxuaWFWYzNzaFFQUWl0YmpiTTR2M1ltcVU0LzJ1c0FSaU43S1V1WXh5UnFUVHhycm0wSjA1cWEzZU1MNUltZng3Wjh2M1ArQW9nNGNEQT09Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
PodCertificateRequest:
  object:
    spec:
      {signerName: example.com/a, podName: a, podUID: a, serviceAccountName: a, serviceAccountUID: a, nodeName: a, nodeUID: a,
      pkixPublicKey: MCowBQYDK2VwAyEAO2onvM62pC1io6jQKm8Nc2UyFXcd4kOmOsBIoYtZ2ik=,
      proofOfPossession: d1DV3cEynNvgte11fwDI6jWrThcg0KzH1jaUUb7vnRR15rZVIAxMku+3A3wMJpFdKy+6CakzbSB1FQfD448iBw==}
ClusterTrustBundle:
  object: {spec: {trustBundle: "-----BEGIN CERTIFICATE-----\nMIHiMIGVoAMCAQICAQEwBQYDK2VwMAAwIBcNMDEwOTA5MDE0NjQwWhgPMjA5NjEwMDIwNzA2NDBaMAAwKjAFBgMrZXADIQA7aie8zrakLWKjqNAqbw1zZTIVdx3iQ6Y6wEihi1naKaMyMDAwDwYDVR0TAQH/BAUwAwEB/zAdBgNVHQ4EFgQUE545QOZLVJFyIIjZoNdBYo/IJuAwBQYDK2VwA0EA7tDV+ndwfzjkaFMvZxGMQwDThNb7uoP7cOKU5bkCvQGF2rVhlaofR6xBRr62OlNkHFd9yTQz9DQNokKnPrp1Ag==\n-----END CERTIFICATE-----\n"}}
  change: {spec: {trustBundle: "-----BEGIN CERTIFICATE-----\nMIHiMIGVoAMCAQICAQIwBQYDK2VwMAAwIBcNMDEwOTA5MDE0NjQwWhgPMjA5NjEwMDIwNzA2NDBaMAAwKjAFBgMrZXADIQA7aie8zrakLWKjqNAqbw1zZTIVdx3iQ6Y6wEihi1naKaMyMDAwDwYDVR0TAQH/BAUwAwEB/zAdBgNVHQ4EFgQUE545QOZLVJFyIIjZoNdBYo/IJuAwBQYDK2VwA0EAy8f6L4LI31rEjcetCOhhW529PyhX/QHwQaVrmunQwlS91JW+wveXTH6WRvLJMi0Bo5NvqdvYEQy5ReRlRGMoCQ==\n-----END CERTIFICATE-----\n"}}
