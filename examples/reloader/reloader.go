package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/examples/reloader/internal/generated/reloader"
)

//go:generate go tool kindred generate

const (
	// seenAnnotation on a Deployment holds the digests of what its Pods were started with.
	seenAnnotation = "reloader.example.com/seen"
	// reloadedAnnotation on the pod template rolls the Pods by changing.
	reloadedAnnotation = "reloader.example.com/reloaded-at"
)

// +kindred:controller:name=reloader,for=Deployment,verbs=patch,on=generation
// +kindred:ref:name=Secrets,kind=Secret,path=.spec.template,metadataOnly=true
// +kindred:ref:name=ConfigMaps,kind=ConfigMap,path=.spec.template,metadataOnly=true

// Reloader reconciles Deployments. The markers stand here because Deployment is not ours to mark.
type Reloader struct{}

// Reconcile rolls the Deployment if an object that it used before has other contents now. An object
// that it has only begun to use is just recorded: that edit rolled the Pods already.
func (Reloader) Reconcile(ctx *reloader.Context, d *appsv1.Deployment) (ctrl.Result, error) {
	current, err := digests(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	var seen map[string]string
	// An absent or damaged record starts afresh.
	_ = json.Unmarshal([]byte(d.Annotations[seenAnnotation]), &seen)
	if maps.Equal(seen, current) {
		return ctrl.Result{}, nil
	}

	// With the version as a precondition, kindred can tell that the change is this run's own.
	patch := client.MergeFromWithOptions(d.DeepCopy(), client.MergeFromWithOptimisticLock{})
	for name, now := range current {
		if before, used := seen[name]; used && now != before && now != missing {
			ctrl.LoggerFrom(ctx).Info("Rolling the Pods", "changed", name)
			metav1.SetMetaDataAnnotation(&d.Spec.Template.ObjectMeta, reloadedAnnotation, time.Now().Format(time.RFC3339Nano))
		}
	}
	record, err := json.Marshal(current)
	if err != nil {
		return ctrl.Result{}, err
	}
	metav1.SetMetaDataAnnotation(&d.ObjectMeta, seenAnnotation, string(record))
	return ctrl.Result{}, ctx.Client().Patch(ctx, d, patch)
}

// missing is the digest of an object that does not exist. Losing an object rolls nothing, since new
// Pods might not start without it.
const missing = "missing"

// digests maps "Kind/name" to a digest of the contents, for every object that the Pods use.
func digests(ctx *reloader.Context) (map[string]string, error) {
	secretKeys, secretKeysErr := ctx.Secrets.Keys()
	configMapKeys, configMapKeysErr := ctx.ConfigMaps.Keys()
	// Only metadata is cached, so these read from the API server.
	secrets, secretsErr := ctx.Secrets.List()
	configMaps, configMapsErr := ctx.ConfigMaps.List()
	if err := errors.Join(secretKeysErr, configMapKeysErr, secretsErr, configMapsErr); err != nil {
		return nil, err
	}

	result := map[string]string{}
	for _, key := range secretKeys {
		result["Secret/"+key.Name] = missing
	}
	for _, key := range configMapKeys {
		result["ConfigMap/"+key.Name] = missing
	}
	for _, secret := range secrets {
		// The UID salts the digest, so that readers of the Deployment cannot try out passwords on it.
		result["Secret/"+secret.Name] = digest(fmt.Sprintf("%q%q", secret.UID, secret.Data))
	}
	for _, configMap := range configMaps {
		result["ConfigMap/"+configMap.Name] = digest(fmt.Sprintf("%q%q", configMap.Data, configMap.BinaryData))
	}
	return result, nil
}

func digest(contents string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(contents)))
}
