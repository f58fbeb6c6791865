package kinds

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/kindred-gen/kindred/generator/model"
)

//go:generate go test -run TestBuiltinTable -update

// builtinTable has one row for each kind that can be watched, the preferred version first: kind,
// group, version, resource, scope, whether it has a status subresource, and import path.
// With it, naming a built-in kind reads none of k8s.io/api.
//
//go:embed builtin.tsv
var builtinTable string

var builtins = sync.OnceValue(func() []*Kind {
	var all []*Kind
	for line := range strings.Lines(builtinTable) {
		row := strings.Split(strings.TrimSpace(line), "\t")
		all = append(all, &Kind{
			Kind: &model.Kind{
				Name: row[0], Group: row[1], Version: row[2], Resource: row[3], Scope: model.Scope(row[4]),
				Type: &model.Type{Package: row[6], Name: row[0]},
			},
			StatusSubresource: row[5] == "true",
			Builtin:           true,
		})
	}
	return all
})

func builtin(match func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(builtins(), match); i >= 0 {
		return builtins()[i]
	}
	return nil
}

func builtinType(path, name string) *Kind {
	return builtin(func(k *Kind) bool { return k.Type.Package == path && k.Name == name })
}

// builtinsNamed returns the preferred version of the kind in each group that has it. A group that
// has it only in alpha or beta yields to one where it is stable.
func builtinsNamed(name string) []*Kind {
	var found []*Kind
	for _, kind := range builtins() {
		if kind.Name == name && (len(found) == 0 || isStable(kind) == isStable(found[0])) &&
			!slices.ContainsFunc(found, func(other *Kind) bool { return other.Group == kind.Group }) {
			found = append(found, kind)
		}
	}
	return found
}

func isStable(kind *Kind) bool { return strings.Trim(kind.Version, "v0123456789") == "" }

// oldestKubernetes is the oldest release that kindred supports, and the one that its tests run.
const oldestKubernetes = "1.34"

// recent lists the kinds whose preferred version came after oldestKubernetes.
var recent = []string{
	"ClusterTrustBundle", "CompositePodGroup", "DeviceTaintRule", "Eviction", "EvictionRequest",
	"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "PodCertificateRequest", "PodGroup",
	"ResourcePoolStatusRequest", "StorageVersionMigration", "Workload",
}

func isRecent(kind *Kind) bool { return kind.Builtin && slices.Contains(recent, kind.Name) }

// versionsOf spells each version of a built-in kind.
func versionsOf(kind *Kind) []string {
	var all []string
	for _, other := range builtins() {
		if other.Name == kind.Name && other.Group == kind.Group {
			all = append(all, other.String())
		}
	}
	return all
}

// withoutGeneration lists, by group, the kinds whose metadata.generation oldestKubernetes does not
// raise on an update. Their Go types do not show it.
var withoutGeneration = map[string][]string{
	"": {
		"ConfigMap", "Endpoints", "Event", "LimitRange", "Namespace", "Node", "PersistentVolume",
		"PersistentVolumeClaim", "ResourceQuota", "Secret", "Service", "ServiceAccount",
	},
	"apiregistration.k8s.io":    {"APIService"},
	"apps":                      {"ControllerRevision"},
	"autoscaling":               {"HorizontalPodAutoscaler"},
	"certificates.k8s.io":       {"CertificateSigningRequest", "ClusterTrustBundle", "PodCertificateRequest"},
	"coordination.k8s.io":       {"Lease", "LeaseCandidate"},
	"events.k8s.io":             {"Event"},
	"internal.apiserver.k8s.io": {"StorageVersion"},
	"networking.k8s.io":         {"IPAddress", "ServiceCIDR"},
	"node.k8s.io":               {"RuntimeClass"},
	"rbac.authorization.k8s.io": {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
	"resource.k8s.io":           {"ResourceClaim", "ResourceClaimTemplate"},
	"scheduling.k8s.io":         {"PriorityClass"},
	"storage.k8s.io":            {"CSINode", "CSIStorageCapacity", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
	"storagemigration.k8s.io":   {"StorageVersionMigration"},
}

// HasGeneration reports whether updates can raise the kind's metadata.generation.
func (k *Kind) HasGeneration() bool { return !slices.Contains(withoutGeneration[k.Group], k.Name) }
