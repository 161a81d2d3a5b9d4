package remote

import (
	"context"
	"fmt"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

const (
	audience = "nsregistry"
	// tokenLifetime is the shortest that the API server allows.
	tokenLifetime = 10 * time.Minute
)

// ServerName returns the name that the registry's certificate has in every TLS mode.
func (i *Install) ServerName() string { return i.Name + "." + i.Namespace + ".svc" }

// CA returns, in PEM, the CAs that the chart hands to components.
func (i *Install) CA(ctx context.Context) ([]byte, error) {
	core, name := i.cluster.Client.CoreV1(), i.Name+"-ca"
	needed := kube.Permission{Verb: "get", Resource: "configmaps", Name: name}
	configMap, err := core.ConfigMaps(i.FissionNamespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		return []byte(configMap.Data[corev1.ServiceAccountRootCAKey]), nil
	}
	if apierrors.IsNotFound(err) {
		// cert-manager can only write a Secret.
		needed.Resource = "secrets"
		var secret *corev1.Secret
		if secret, err = core.Secrets(i.FissionNamespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
			return secret.Data[corev1.ServiceAccountRootCAKey], nil
		}
	}
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the registry's CA is missing: there is no ConfigMap or Secret %s/%s; upgrade the chart, or pass --ca-file", i.FissionNamespace, name)
	}
	return nil, i.cluster.Explain(ctx, err, needed, Viewer.grant(i.Name, i.FissionNamespace))
}

// Tokens gives short-lived tokens for one of the chart's accounts.
type Tokens struct {
	install *Install
	account Account

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

// Tokens returns a source of tokens that has asked for none yet.
func (i *Install) Tokens(account Account) *Tokens { return &Tokens{install: i, account: account} }

// Token returns a token that has at least half of its life left.
func (t *Tokens) Token(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The wall clock, since the monotonic one stops while a laptop sleeps.
	now := time.Now().Round(0)
	if now.Before(t.renewAt) {
		return t.token, nil
	}
	install, name := t.install, t.install.Name+"-"+string(t.account)
	request, err := install.cluster.Client.CoreV1().ServiceAccounts(install.Namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}, ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}, metav1.CreateOptions{})
	if apierrors.IsNotFound(err) {
		return "", fmt.Errorf("there is no ServiceAccount %s/%s; upgrade the chart, or pass --token-file", install.Namespace, name)
	} else if err != nil {
		needed := kube.Permission{Verb: "create", Resource: "serviceaccounts/token", Name: name}
		return "", install.cluster.Explain(ctx, err, needed, t.account.grant(install.Name, install.Namespace))
	}
	t.token, t.renewAt = request.Status.Token, now.Add(tokenLifetime/2)
	return t.token, nil
}
