// Package cleanup finds what one install of the registry has made in a cluster,
// and deletes it. It touches nothing of anyone else's, another install included.
//
// It is one of the service's own parts, not an API for other programs.
package cleanup

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

// The values of Item.Kind beside those of provisioning.
const (
	KindCondition = "Condition"
	KindLease     = "Lease"
)

// Item is an object of the install's, or its condition on a Namespace.
type Item struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	// Name is the type of a condition.
	Name string `json:"name"`
	// PassTo is another install that needs this ServiceAccount too. It is
	// relabelled instead of deleted, which would void its pods' tokens.
	PassTo string `json:"passTo,omitempty"`
	// Keep is true of an object that may hold data. It is marked as kept, and not deleted.
	Keep bool `json:"keep,omitempty"`
	// Revert is true of the account default, which only loses the registry's fields.
	Revert bool `json:"revert,omitempty"`

	resource     schema.GroupVersionResource
	uid          types.UID
	version      string
	passToTenant string
	// keyOf is the kind of a label or annotation on a Namespace.
	keyOf *provision.Kind
	// inForce is true of a binding that is deleted, and that a finalizer keeps in force.
	inForce bool
	// record is true of the ConfigMap by which the templates and copies are found.
	record bool
}

func (i Item) String() string { return fmt.Sprintf("%s %s/%s", i.Kind, i.Namespace, i.Name) }

// Cleaner works for one install.
type Cleaner struct {
	client   kubernetes.Interface
	metadata metadata.Interface
	install  config.Install
}

// New returns a Cleaner that acts with the rights of cluster.
func New(cluster *rest.Config, install config.Install) (*Cleaner, error) {
	client, err := kubernetes.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	return &Cleaner{client: client, metadata: metadataClient, install: install}, nil
}
