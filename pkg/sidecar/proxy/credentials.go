package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// credentials last as long as their file, since a running program does not read
// its kubeconfig again.
type credentials struct {
	CA    []byte `json:"ca"`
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
	c, err := newCredentials(net.ParseIP(host))
	if err != nil {
		return c, err
	}
	content, err := json.Marshal(c)
	if err != nil {
		return c, err
	}
	return c, replaceFile(file, content)
}

// newCredentials makes a CA as well, because some TLS libraries refuse a server
// certificate that is its own root. The CA's key is not kept.
func newCredentials(ip net.IP) (c credentials, err error) {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return c, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return c, err
	}
	notBefore, notAfter := time.Now().AddDate(0, 0, -1), time.Now().AddDate(100, 0, 0)
	caDER, err := selfSign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "nsregistry sidecar CA"}, NotBefore: notBefore, NotAfter: notAfter,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, caKey)
	if err != nil {
		return c, err
	}
	ca, err := x509.ParseCertificate(caDER)
	if err != nil {
		return c, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: "nsregistry sidecar"}, NotBefore: notBefore, NotAfter: notAfter,
		IPAddresses: []net.IP{ip}, DNSNames: []string{"localhost"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca, key.Public(), caKey)
	if err != nil {
		return c, err
	}
	c = credentials{CA: certificatePEM(caDER), Cert: certificatePEM(der), Token: rand.Text()}
	if c.Key, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return c, err
	}
	c.certificate, err = tls.X509KeyPair(c.Cert, c.Key)
	return c, err
}

func selfSign(template *x509.Certificate, key *ecdsa.PrivateKey) ([]byte, error) {
	return x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

const kubeconfigEntry = "nsregistry-sidecar"

func (c credentials) writeKubeconfig(file string, address net.Addr) error {
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{kubeconfigEntry: {Server: "https://" + address.String(), CertificateAuthorityData: c.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{kubeconfigEntry: {Token: c.Token}},
		Contexts:       map[string]*clientcmdapi.Context{kubeconfigEntry: {Cluster: kubeconfigEntry, AuthInfo: kubeconfigEntry}},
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
