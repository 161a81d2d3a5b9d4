package proxy

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// credentials last as long as their file, since a running program does not read
// its kubeconfig again.
type credentials struct {
	Cert  []byte `json:"cert"`
	Key   []byte `json:"key"`
	Token string `json:"token"`

	certificate tls.Certificate
}

// loadCredentials reads the file, or replaces it if it cannot serve address.
func loadCredentials(file string, address net.Addr) (credentials, error) {
	host, _, _ := net.SplitHostPort(address.String())
	var c credentials
	if content, err := os.ReadFile(file); err == nil && json.Unmarshal(content, &c) == nil && c.Token != "" {
		if c.certificate, err = tls.X509KeyPair(c.Cert, c.Key); err == nil && c.certificate.Leaf.VerifyHostname(host) == nil {
			return c, nil
		}
	}
	c, err := newCredentials(host)
	if err != nil {
		return c, err
	}
	content, err := json.Marshal(c)
	if err != nil {
		return c, err
	}
	return c, replaceFile(file, content)
}

// newCredentials makes a certificate that outlasts any pod. Cert ends with its CA, whose key is not kept.
func newCredentials(host string) (c credentials, err error) {
	const century = 100 * 365 * 24 * time.Hour
	c.Token = rand.Text()
	c.Cert, c.Key, err = cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{
		Host: host, AlternateDNS: []string{"localhost"}, MaxAge: century,
	})
	if err != nil {
		return c, err
	}
	c.certificate, err = tls.X509KeyPair(c.Cert, c.Key)
	return c, err
}

const kubeconfigEntry = "nsregistry-sidecar"

func (c credentials) writeKubeconfig(file string, address net.Addr, namespace string) error {
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{kubeconfigEntry: {Server: "https://" + address.String(), CertificateAuthorityData: c.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{kubeconfigEntry: {Token: c.Token}},
		Contexts:       map[string]*clientcmdapi.Context{kubeconfigEntry: {Cluster: kubeconfigEntry, AuthInfo: kubeconfigEntry, Namespace: namespace}},
		CurrentContext: kubeconfigEntry,
	})
	if err != nil {
		return err
	}
	return replaceFile(file, content)
}

// readKubeconfig reads a file of writeKubeconfig's, and never falls back to the
// pod's own credentials.
func readKubeconfig(file string) (*rest.Config, error) {
	config, err := clientcmd.LoadFromFile(file)
	if err != nil {
		return nil, err
	}
	return clientcmd.NewNonInteractiveClientConfig(*config, kubeconfigEntry, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

// checkReplaceable keeps a slip on the command line from costing someone their kubeconfig.
func checkReplaceable(file string) error {
	if info, err := os.Stat(file); err != nil || (info.Mode().IsRegular() && info.Size() == 0) {
		return nil //nolint:nilerr // There is nothing to lose, and writing reports any other fault.
	}
	if _, err := readKubeconfig(file); err != nil {
		return fmt.Errorf("%s exists and no sidecar wrote it: give --write-kubeconfig a file of its own", file)
	}
	return nil
}
