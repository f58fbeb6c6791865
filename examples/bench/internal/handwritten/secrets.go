package handwritten

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// secrets reads the bodies that the cache lacks from the API server.
type secrets struct {
	cached, live client.Reader

	mu sync.Mutex
	// known is nil unless what was read is remembered.
	known map[client.ObjectKey]derived
}

type derived struct{ version, value string }

func secretMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

// read returns what derive makes of a Secret. Each Secret has to be read with the same derive.
func (s *secrets) read(ctx context.Context, key client.ObjectKey, derive func(*corev1.Secret) string) (string, error) {
	if s.known != nil {
		cached := secretMetadata()
		if err := s.cached.Get(ctx, key, cached, noCopy); err != nil {
			return "", err
		}
		s.mu.Lock()
		known := s.known[key]
		s.mu.Unlock()
		if known.version == cached.ResourceVersion {
			return known.value, nil
		}
	}
	secret := &corev1.Secret{}
	if err := s.live.Get(ctx, key, secret); err != nil {
		return "", err
	}
	value := derive(secret)
	if s.known != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.known[key] = derived{secret.ResourceVersion, value}
	}
	return value, nil
}

func editionOf(license *corev1.Secret) string { return string(license.Data["edition"]) }

func digestOf(secret *corev1.Secret) string {
	sum := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		fmt.Fprintf(sum, "%s:%d:", key, len(secret.Data[key]))
		sum.Write(secret.Data[key])
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
