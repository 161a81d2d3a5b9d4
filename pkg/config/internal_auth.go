package config

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// InternalAuth says what a tenant's pods need to sign Fission's internal calls.
type InternalAuth struct {
	TenantSecret TenantSecret `json:"tenantSecret"`
	// SecretName names the master Secret in Install.FissionNamespace.
	SecretName string `json:"secretName"`
}

// TenantSecret is what each tenant gets of Fission's master Secret.
type TenantSecret string

// The values of TenantSecret.
const (
	TenantSecretNone TenantSecret = ""
	// TenantSecretKeys is keys derived for the tenant alone.
	TenantSecretKeys TenantSecret = "keys"
	// TenantSecretMaster is the master itself, for a Fission that derives no such keys.
	TenantSecretMaster TenantSecret = "master"
)

func (a *InternalAuth) complete(at *field.Path) error {
	if *a == (InternalAuth{}) {
		return nil
	}
	if a.TenantSecret != TenantSecretKeys && a.TenantSecret != TenantSecretMaster {
		return mismatch(at.Child("tenantSecret"), fmt.Sprintf(`"keys" (from Fission %s) or "master" (before)`, fission.TenantKeysSince), string(a.TenantSecret))
	}
	a.SecretName = cmp.Or(a.SecretName, fission.MasterSecret)
	if len(validation.IsDNS1123Subdomain(a.SecretName)) > 0 {
		return mismatch(at.Child("secretName"), "the name of a Secret in Fission's namespace", a.SecretName)
	}
	return nil
}
