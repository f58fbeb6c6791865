package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// CompactEtcd discards all of etcd's history. A watch that the API server's watch cache does not
// serve can then no longer resume, and its client has to list again.
func (p *Plane) CompactEtcd(ctx context.Context) error {
	status, err := p.callEtcd(ctx, "maintenance/status", "{}")
	if err != nil {
		return err
	}
	var now struct{ Header struct{ Revision string } }
	if err := json.Unmarshal(status, &now); err != nil {
		return err
	}
	_, err = p.callEtcd(ctx, "kv/compaction", fmt.Sprintf(`{"revision":%q,"physical":true}`, now.Header.Revision))
	return err
}

func (p *Plane) callEtcd(ctx context.Context, method, body string) ([]byte, error) {
	url := p.Env.ControlPlane.Etcd.URL.JoinPath("v3", method).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewBufferString(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd refused %s: %s", method, answer)
	}
	return answer, err
}
