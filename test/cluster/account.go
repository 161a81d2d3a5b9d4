package cluster

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Account names a ServiceAccount.
type Account struct{ Namespace, Name string }

// User returns the name under which the API server knows the account.
func (a Account) User() string { return "system:serviceaccount:" + a.Namespace + ":" + a.Name }

// EnsureAccount creates an account and its namespace, unless they exist.
func (c *Cluster) EnsureAccount(ctx context.Context, account Account) error {
	if err := c.EnsureNamespace(ctx, account.Namespace); err != nil {
		return err
	}
	object := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: account.Name}}
	_, err := c.Client.CoreV1().ServiceAccounts(account.Namespace).Create(ctx, object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Token returns a day's token for an account, which it creates if need be.
// With no audience, the token is for the API server.
func (c *Cluster) Token(ctx context.Context, account Account, audiences ...string) (string, error) {
	if err := c.EnsureAccount(ctx, account); err != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		Audiences:         audiences,
		ExpirationSeconds: new(int64((24 * time.Hour).Seconds())),
	}}
	response, err := c.Client.CoreV1().ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("get a token for %s: %w", account.User(), err)
	}
	return response.Status.Token, nil
}

// ConfigFor returns a client configuration with only an account's rights and no
// client-side rate limit. It creates the account if need be.
func (c *Cluster) ConfigFor(ctx context.Context, account Account) (*rest.Config, error) {
	config := rest.AnonymousClientConfig(c.Config)
	var err error
	config.BearerToken, err = c.Token(ctx, account)
	return config, err
}

// KubeconfigFor is ConfigFor as a file.
func (c *Cluster) KubeconfigFor(ctx context.Context, account Account) (string, error) {
	config, err := c.ConfigFor(ctx, account)
	if err != nil {
		return "", err
	}
	return c.WriteKubeconfig(config)
}

// WriteKubeconfig saves a client configuration and returns the file's path.
func (c *Cluster) WriteKubeconfig(config *rest.Config) (string, error) {
	const name = "local"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
		}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return "", err
	}
	return c.Group.WriteFile("kubeconfig", content)
}
